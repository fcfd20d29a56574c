"""WAGGLE_CAPTURE=off and `waggle project off`: what is said meanwhile is never stored."""

import json
import shutil
import subprocess

import pytest

from abhi import memory
from waggle_cli import config
from waggle_cli.main import run
from waggle_cli.mcp import tools  # noqa: F401
from waggle_cli.mcp.registry import TOOLS, Session
from waggle_cli.project import WorkingFolder

BEFORE, SECRET, AFTER = "We deploy on Mondays.", "My salary is too low.", "Refunds need two approvers."


def converse(home, session, text):
    home.hook("user-prompt-submit", session, prompt=text)
    home.say(session, text, f"Re: {text}")
    home.hook("stop", session)


def said(home):
    return sorted({text.removeprefix("Re: ") for text in home.turns()})


def observe(folder, **arguments):
    settings = config.load()
    with settings.workspace() as workspace:
        session = Session(settings, workspace, folder and WorkingFolder(folder, opened=True))
        answer = TOOLS["observe_conversation"].call(session, {"user_message": SECRET} | arguments)
    return answer["verbatim_stored"] if isinstance(answer, dict) else answer.verbatim_stored


def test_a_run_without_capture_recalls_and_is_left_out_of_every_later_reading(home, monkeypatch):
    converse(home, "one", BEFORE)
    with monkeypatch.context() as off:
        off.setenv("WAGGLE_CAPTURE", "off")
        assert BEFORE in home.hook("session-start", "one")
        converse(home, "one", SECRET)
        converse(home, "never-started", SECRET)
        home.hook("pre-compact", "one")
        assert not observe(home.project)
    fork = home.transcript("one").read_text().replace('"one"', '"fork"')
    home.transcript("fork").write_text(fork)
    home.hook("session-start", "fork")
    home.hook("stop", "fork")
    home.hook("session-start", "one")
    converse(home, "one", AFTER)
    assert run(["import", str(home.path / ".claude")]) == 0
    assert said(home) == [AFTER, BEFORE]
    assert not any(b"salary" in path.read_bytes() for path in home.db.parent.rglob("*") if path.is_file())
    assert not home.log.exists()


def test_an_import_straight_after_such_a_run_leaves_it_out(home, monkeypatch, capsys):
    with monkeypatch.context() as off:
        off.setenv("WAGGLE_CAPTURE", "off")
        converse(home, "one", SECRET)
    assert not home.db.exists()
    assert run(["import", str(home.transcript("one"))]) == 0
    assert "Skipped 2: said while capture was off" in "".join(capsys.readouterr()) and said(home) == []


def test_a_project_that_is_off_keeps_what_was_said_before_and_after(home, capsys):
    home.hook("session-start", "one")
    home.say("one", BEFORE, f"Re: {BEFORE}")
    assert run(["project", "off"]) == 0
    converse(home, "one", SECRET)
    converse(home, "two", SECRET)
    home.say("no-hooks", SECRET)
    assert not observe(home.project) and not observe(home.project / "src") and not observe(None, project="shop")
    capsys.readouterr()
    assert run(["project", "list", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["capture_off"] == [str(home.project)]
    home.say("one", SECRET)
    assert run(["project", "on"]) == 0
    home.say("one", f"Re: {SECRET}", first="assistant")
    converse(home, "one", AFTER)
    converse(home, "two", AFTER)
    assert run(["import", str(home.path / ".claude")]) == 0
    assert said(home) == [AFTER, BEFORE] and observe(home.project)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_off_covers_a_repositorys_clones_and_a_folders_repositories(tmp_path):
    for name, remote in {"one": "shop", "clone": "shop", "other": "blog", "clients/acme": "acme"}.items():
        subprocess.run(["git", "init", "-q", name], check=True)
        subprocess.run(["git", "-C", name, "remote", "add", "origin", f"git@example.com:ada/{remote}"], check=True)
    with config.load().workspace() as workspace:
        for folder in ("one", "clients"):
            memory.set_capture(workspace, folder, on=False)
        with pytest.raises(memory.WaggleError, match="holds this folder"):
            memory.set_capture(workspace, "clients/acme", on=True)
        assert [observe(tmp_path / name) for name in ("clone", "clients/acme", "other")] == [False, False, True]
        assert memory.set_capture(workspace, "clone", on=True).changed and observe(tmp_path / "one")
