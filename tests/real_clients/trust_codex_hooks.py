"""Trust Codex's hooks through its app server, as a user does on its /hooks screen."""

import json
import subprocess
from pathlib import Path

with subprocess.Popen(["codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as codex:

    def call(method, **params):
        print(json.dumps({"id": method, "method": method, "params": params}), file=codex.stdin, flush=True)
        return next(answer for answer in map(json.loads, codex.stdout) if answer.get("id") == method)["result"]

    call("initialize", clientInfo={"name": "test", "version": "1"})
    (found,) = call("hooks/list", cwds=[str(Path.cwd())])["data"]
    assert found["hooks"] and not found["warnings"] and not found["errors"], found
    trusted = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in found["hooks"]}
    call("config/batchWrite", edits=[{"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": trusted}])
