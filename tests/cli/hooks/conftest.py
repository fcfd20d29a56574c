import json
import os
import subprocess
import sys
import time
import uuid

import pytest

from abhi import memory, times
from abhi.model.kinds import TURNS
from abhi.recall.index import Scope
from waggle_cli.hooks import protocol
from waggle_cli.hooks.launch import HookCall
from waggle_cli.hooks.worker import Job


class Home:
    """A user's home, with Claude Code, an installed `waggle` and a project."""

    def __init__(self, path, monkeypatch):
        self.path, self.monkeypatch = path, monkeypatch
        self.project, self.program = path / "shop", path / "my tools" / "waggle"
        self.db, self.log = path / ".waggle" / "memory.db", path / ".waggle" / "hooks.log"
        for folder in (self.project, self.program.parent, path / ".claude"):
            folder.mkdir(parents=True)
        self.program.write_text(f"#!{sys.executable}\nfrom waggle_cli.main import main\nmain()\n")
        self.program.chmod(0o755)
        self.enter()

    def enter(self):
        for name in ("HOME", "USERPROFILE"):
            self.monkeypatch.setenv(name, str(self.path))
        self.monkeypatch.setenv("PATH", str(self.program.parent))
        self.monkeypatch.setattr(sys, "argv", [str(self.program)])
        self.monkeypatch.chdir(self.project)

    def transcript(self, session):
        return self.path / ".claude" / f"{session}.jsonl"

    def say(self, session, *texts, first="user"):
        """Add to a transcript. The user and the assistant take turns."""
        with self.transcript(session).open("a", encoding="utf-8") as stream:
            for place, text in enumerate(texts, start=first != "user"):
                line = {"type": ("user", "assistant")[place % 2], "uuid": str(uuid.uuid4()), "sessionId": session}
                line |= {"timestamp": times.now(), "cwd": str(self.project)}
                print(json.dumps(line | {"message": {"content": text}}), file=stream)

    def event(self, session, **more):
        return {
            "session_id": session,
            "transcript_path": str(self.transcript(session)),
            "cwd": str(self.project),
        } | more

    def hook(self, name, session, **more):
        """Do a hook's work in this process, and return the context that it gives."""
        return context_of(self.answer(HookCall(name), self.event(session, **more)))

    def answer(self, call, given):
        """What a hook prints for a client's input."""
        answers = []
        job = Job(call, protocol.event_from(json.dumps(given).encode()), answers.append)
        with job.workspace:
            job.run()
        return b"".join(answers)

    def installed_hook(self, event, session, **more):
        """Run the command in Claude Code's settings as Claude Code would."""
        settings = json.loads((self.path / ".claude" / "settings.json").read_bytes())
        command = settings["hooks"][event][0]["hooks"][0]["command"]
        given = json.dumps(self.event(session, **more)).encode()
        done = subprocess.run(command, shell=True, input=given, capture_output=True, check=True)
        assert not done.stderr
        return context_of(done.stdout)

    def turns(self):
        with memory.Workspace(self.db) as workspace:
            ids = workspace.store.listing.turn_ids(Scope())
            return [turn.text for turn in workspace.store.graph.visible(TURNS, ids).values()]

    def wait_for_turns(self, count):
        deadline = time.monotonic() + 60
        while len(self.turns()) < count and time.monotonic() < deadline:
            time.sleep(0.05)
        return self.turns()


def context_of(answer):
    return json.loads(answer)["hookSpecificOutput"]["additionalContext"] if answer else ""


@pytest.fixture
def new_home(tmp_path, monkeypatch):
    if os.name == "nt":
        pytest.skip("needs sh")
    return lambda name: Home(tmp_path.resolve() / name, monkeypatch)


@pytest.fixture
def home(new_home):
    return new_home("Zoé O'Hara")
