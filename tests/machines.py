"""A machine for tests: one database and one keyring, reached from Python, the command line or a process."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from click.testing import CliRunner

from abhi import memory
from abhi.crypto.keys import Keys
from waggle_cli.main import run

# A copy, since a file in this git work tree would give a pull only the work tree's own project.
_OUTSIDE_GIT = tempfile.TemporaryDirectory(prefix="waggle-fixtures-")
atexit.register(_OUTSIDE_GIT.cleanup)
FIXTURES = Path(shutil.copytree(Path(__file__).parents[1] / "fixtures", Path(_OUTSIDE_GIT.name, "fixtures")))
REFERENCE = FIXTURES / "reference"
WAGGLE = [sys.executable, "-m", "waggle_cli"]


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


class Machine:
    def __init__(self, name, folder):
        self.folder, self.db = folder, folder / "memory.db"
        self.workspace = memory.Workspace(self.db, author=name, keys=Keys(folder=folder / "keys"))
        self.env = {"WAGGLE_DB_PATH": str(self.db), "WAGGLE_AUTHOR": name, "WAGGLE_KEYS_DIR": str(folder / "keys")}

    def run(self, *arguments, code=0, input=None, **env):
        """Run a command in this process, and check its exit code unless `code` is None."""
        with CliRunner().isolation(input=input, env=self.env | env) as streams:
            exit_code = run([str(argument) for argument in arguments])
            sys.stdout.flush()
            sys.stderr.flush()
            outcome = Outcome(exit_code, *(stream.getvalue().decode(errors="replace") for stream in streams[:2]))
        assert code in (None, outcome.code), outcome
        return outcome

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).out)

    def spawn(self, *arguments, **options):
        """Start a command as a real process."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*WAGGLE, *map(str, arguments)], env=os.environ | self.env, **pipes | options)

    def add(self, text, *options):
        return self.json("add", text, *options)["id"]

    def texts(self, *snapshot):
        """The content of every node, sorted."""
        return sorted(hit["text"] for hit in self.json("grep", "FIND nodes", *snapshot, code=None)["hits"])

    @property
    def hash(self):
        return self.json("show")["content_hash"]
