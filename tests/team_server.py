"""A real `waggle serve --http` process on loopback, and a plain client for it."""

import http.client
import json
import os
import subprocess
import time
from contextlib import closing

from machines import WAGGLE

from abhi import memory
from abhi.team import registry
from abhi.workspace.workspace import Recalling

UNLIMITED = {"WAGGLE_RATE_LIMIT_RPM": "0", "WAGGLE_WRITE_RATE_LIMIT_RPM": "0"}
_HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


class Server:
    """`folder` holds its log and, without a `url`, its databases."""

    def __init__(self, folder, url="", port=0, **env):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.db_url, self.port, self.log = folder, url, port, folder / "server.log"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("WAGGLE_")}
        self.env = {"WAGGLE_DB_PATH": str(folder / "memory.db"), "WAGGLE_DB_URL": url, "WAGGLE_TOOLS": "all"}
        self.env |= {"WAGGLE_MODEL": "deterministic", "WAGGLE_CONFIG": os.devnull} | env
        self._env = inherited | {"PYTHONPATH": os.path.dirname(os.path.dirname(memory.__file__))} | self.env  # noqa: PTH120
        self.start()

    def start(self):
        with self.log.open("wb") as log:
            command = [*WAGGLE, "serve", "--http", "--port", str(self.port)]
            self.process = subprocess.Popen(command, env=self._env, cwd=self.folder, stderr=log)
        while not (lines := [line for line in self.log.read_text().splitlines() if '"listening"' in line]):
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.02)
        self.url = json.loads(lines[0])["url"]
        self.port = int(self.url.rpartition(":")[2])

    def close(self):
        self.process.kill()
        self.process.wait()

    def workspace(self, tenant):
        """A tenant's memory, as its operator reaches it."""
        recalling = Recalling(model="deterministic")
        return memory.Workspace(self.folder / "memory.db", url=self.db_url, tenant=tenant, recalling=recalling)

    def registry(self):
        return closing(registry.open_registry(self.workspace("")))

    def key(self, tenant, **options):
        with self.registry() as db:
            registry.create_tenant(db, tenant, by="test")
            key, secret = registry.create_key(db, tenant, by="test", **options)
        return Caller(self, secret, key.api_key_id)

    def request(self, method, path, body=None, key="", **headers):
        authorization = {"Authorization": f"Bearer {key}"} if key else {}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body, _HEADERS | authorization | headers)
            response = connection.getresponse()
            response.data = response.read()
            return response


class Caller:
    def __init__(self, server, secret, id=""):
        self.server, self.secret, self.id = server, secret, id

    def post(self, method, **params):
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        return self.server.request("POST", "/mcp", body, self.secret)

    def ask(self, method, **params):
        response = self.post(method, **params)
        assert response.status == 200, response.data
        return json.loads(response.data)

    def attempt(self, tool, **arguments):
        """What the tool gave, which may be an error."""
        return self.ask("tools/call", name=tool, arguments=arguments)["result"]["structuredContent"]

    def call(self, tool, **arguments):
        answer = self.attempt(tool, **arguments)
        assert "error_code" not in answer, answer
        return answer
