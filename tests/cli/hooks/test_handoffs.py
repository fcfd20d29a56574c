"""Conversations that sync by themselves, between a home with hooks and another machine."""

import subprocess
import threading

import pytest
from machines import Machine

from abhi.crypto.identity import new_identity
from abhi.memory import Workspace, pull
from abhi.recall.index import Scope
from abhi.remote import registry
from abhi.remote.backends import FolderBackend
from abhi.verbs.exchange import project_checkpoints
from abhi.verbs.start import doctor
from waggle_cli.hooks import worker

TOKEN = "ghp_" + "Zk8Qw3Rt7Yp2Lm9Xc4Vb6Nn1Hj5Gf0DsAe7U"


@pytest.fixture
def here(home, monkeypatch):
    """The command line of the home that has the hooks."""
    monkeypatch.setattr(worker, "_PREPARED_BY", 60)
    return Machine("here", home.db.parent)


@pytest.fixture
def drive(here, desktop, tmp_path):
    desktop.run("remote", "init", tmp_path / "drive", "--no-encrypt")
    here.run("clone", tmp_path / "drive")
    return tmp_path / "drive"


def push_from(machine, text):
    id = machine.add(text, "--project", "shop")
    machine.run("sync")
    return id


def pulled_by(machine):
    machine.run("pull")
    return machine.texts()


def test_a_conversation_pulls_at_its_start_and_hands_off_after_its_end(home, here, desktop, drive):
    push_from(desktop, "Orders are in PostgreSQL.")
    brief = home.hook("session-start", "one")
    assert "Orders are in PostgreSQL." in brief and "Tell the user" not in brief
    home.say("one", "Hello, quokka.", "Hello.")
    home.hook("stop", "one")
    here.add("A slip.", "--project", "shop")
    home.hook("session-end", "one")
    desktop.run("pull")
    assert desktop.json("grep", "quokka")["hits"]
    assert here.json("grep", "quokka", *home.db.parent.glob("checkpoints/shop/*.abhi"))["hits"]
    here.run("undo")
    assert here.texts() == ["Orders are in PostgreSQL."]


@pytest.mark.parametrize("how", ["turned off", "joined with 0.1.0", "for others", "other branch"])
def test_nothing_moves_by_itself(how, home, here, desktop, drive):
    if how == "joined with 0.1.0":
        stored = here.workspace.store.settings.get("remote/origin")
        here.workspace.store.settings.set("remote/origin", stored.replace('"auto_sync":true,', ""))
    elif how == "other branch":
        here.add("First.")
        here.run("commit")
        here.run("branch", "trial")
        here.run("switch", "trial")
    else:
        here.run("remote", "set", *(["--no-auto-sync"] if how == "turned off" else ["--for", "others"]))
    push_from(desktop, "Theirs.")
    here.add("Mine.", "--project", "shop")
    home.hook("session-start", "one")
    home.hook("session-end", "one")
    assert "Theirs." not in here.texts() and pulled_by(desktop) == ["Theirs."]
    here.run(*(["switch", "main"] if how == "other branch" else ["remote", "set", "--auto-sync"]))
    assert "Theirs." in home.hook("session-start", "two")


def test_capture_off_sends_nothing_and_ignore_rules_apply_everywhere(home, here, desktop, drive, monkeypatch):
    (home.project / ".abhiignore").write_text("shop/note/\n")
    monkeypatch.chdir(home.path)
    here.add("Kept.", "--project", "shop", "--type", "fact")
    here.add("Ignored.", "--project", "shop", "--type", "note")
    with monkeypatch.context() as patch:
        patch.setenv("WAGGLE_CAPTURE", "off")
        home.hook("session-start", "one")
        home.hook("session-end", "one")
    assert pulled_by(desktop) == [] and not (home.db.parent / "checkpoints").exists()
    home.hook("session-end", "two", cwd=str(home.path))
    assert pulled_by(desktop) == ["Kept."]


def test_a_projects_ignore_rules_hold_wherever_the_conversation_is(home, here, desktop, drive, monkeypatch):
    (home.project / ".git").mkdir()
    (inner := home.project / "web").mkdir()
    (home.project / ".abhiignore").write_text("shop/note/\n")
    for text, type in (("Kept.", "fact"), ("Ignored.", "note"), ("Ignored in web.", "decision")):
        here.add(text, "--type", type)
    monkeypatch.chdir(home.path)
    home.hook("session-end", "elsewhere", cwd=str(home.path))
    assert pulled_by(desktop) == ["Ignored in web.", "Kept."]

    (inner / ".abhiignore").write_text("shop/decision/\n")
    here.run("remote", "remove", "origin")
    home.hook("session-start", "inner", cwd=str(inner))
    home.hook("session-end", "top")
    (checkpoint,) = home.db.parent.glob("checkpoints/shop/*.abhi")
    with Workspace(home.path / "other.db") as other:
        pull(other, checkpoint, project="*")
        assert len(other.store.listing.node_ids(Scope())) == 1


def test_a_checkpoint_is_written_though_the_conversations_folder_has_been_removed(home, monkeypatch):
    home.say("one", "Hello, quokka.", "Hello.")
    home.hook("stop", "one")
    monkeypatch.chdir(home.path)
    home.project.rmdir()
    home.hook("session-end", "one")
    assert list(home.db.parent.glob("checkpoints/shop/*.abhi")) and not home.log.exists()


def test_pushes_wait_when_ignore_rules_have_gone(home, here, desktop, drive):
    (work_tree := home.path / "work tree").mkdir()
    for folder in (home.project, work_tree):
        (folder / ".abhiignore").write_text("shop/note/\n")
    here.add("Ignored.", "--project", "shop", "--type", "note")
    home.hook("session-end", "one", cwd=str(work_tree))
    (work_tree / ".abhiignore").unlink()
    assert "Tell the user" not in home.hook("session-start", "two") + home.hook("session-start", "three")
    (home.project / ".abhiignore").unlink()
    home.hook("session-end", "three")
    assert "an .abhiignore has gone" in home.hook("session-start", "four") and pulled_by(desktop) == []
    here.run("push")
    here.add("Later.", "--project", "shop")
    home.hook("session-end", "four")
    assert pulled_by(desktop) == ["Ignored.", "Later."]


def test_git_ignores_checkpoints_inside_a_work_tree(desktop, tmp_path):
    subprocess.run(["git", "init", "-q", top := tmp_path / "repository"], check=True)
    desktop.add("Mine.", "--project", "shop")
    path = project_checkpoints.save(desktop.workspace, top / "checkpoints", "shop")
    assert path.is_file() and not subprocess.check_output(["git", "status", "--porcelain"], cwd=top)
    path.with_name(".gitignore").unlink()
    project_checkpoints.save(desktop.workspace, top / "checkpoints", "shop")
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=top)


def test_it_stops_when_the_remote_gains_a_reader(home, here, desktop, tmp_path):
    owner = new_identity()
    for machine in (here, desktop):
        machine.workspace.keys.ring.import_identity(owner)
    desktop.run("remote", "init", tmp_path / "drive", "--recipient", "default")
    push_from(desktop, "Theirs.")
    here.run("clone", tmp_path / "drive")
    desktop.run("remote", "add-recipient", new_identity().public, "--force")
    here.add("Mine.", "--project", "shop")
    with pytest.warns(match="other people"):
        home.hook("session-end", "one")
    assert pulled_by(desktop) == ["Theirs."] and not registry.find(here.workspace.store, None).auto_sync
    assert "has stopped, since other people may read it" in home.hook("session-start", "two")


def test_an_undone_pull_returns_by_neither_remote_nor_checkpoint(home, here, desktop, drive):
    here.add("Mine.", "--project", "shop")
    push_from(desktop, "Unwanted.")
    home.hook("session-start", "one")
    here.run("undo")
    push_from(desktop, "Later.")
    project_checkpoints.save(desktop.workspace, home.db.parent / "checkpoints", "shop")
    assert home.hook("session-start", "two").count("a pull that was undone") == 2
    assert here.texts() == ["Mine."]
    here.run("pull")
    push_from(desktop, "Last.")
    brief = home.hook("session-start", "three")
    assert "Last." in brief and "undone" not in brief


def test_a_newer_checkpoint_is_pulled_unless_it_is_of_another_branch(home, here, desktop):
    here.add("Mine.", "--project", "shop")
    for text in ("First.", "Second.", "On a branch."):
        if text == "On a branch.":
            desktop.run("branch", "trial")
            desktop.run("switch", "trial")
        desktop.add(text, "--project", "shop")
        project_checkpoints.save(desktop.workspace, home.db.parent / "checkpoints", "shop")
        home.hook("session-start", text)
    assert here.texts() == ["First.", "Mine.", "Second."]


def test_offline_or_with_a_secret_the_conversation_goes_on_and_says_what_waits(home, here, desktop, drive):
    here.add("Mine.", "--project", "shop")
    away = drive.rename(drive.with_name("away"))
    home.hook("session-end", "one")
    brief = home.hook("session-start", "two")
    assert "Mine." in brief and "push to origin failed" in brief and "there is no remote" in here.run("status").out
    assert "push to origin failed" in doctor.doctor(here.workspace, checks=[("", doctor.handoffs)]).findings[0].message
    away.rename(drive)
    home.hook("session-start", "three")
    assert pulled_by(desktop) == ["Mine."] and here.json("status")["delayed_handoffs"] == []

    here.add(f"The token is {TOKEN}", "--project", "shop")
    home.hook("session-end", "three")
    for said in (home.hook("session-start", "four"), here.run("status").out):
        assert "push to origin is held back by a secret" in said and "checkpoint is held back by a secret" in said
    assert pulled_by(desktop) == ["Mine."] and TOKEN not in str(here.json("status")["delayed_handoffs"])


def test_a_slow_remote_delays_no_brief_and_brings_one_with_the_next_prompt(home, here, desktop, drive, monkeypatch):
    push_from(desktop, "Theirs.")
    asked, answered, answers, files = threading.Event(), threading.Event(), [], FolderBackend.files

    def slowly(*arguments):
        asked.set()
        assert answered.wait(60)
        return files(*arguments)

    monkeypatch.setattr(FolderBackend, "files", slowly)
    monkeypatch.setattr(worker.Job, "_until", lambda *_: 0 if asked.wait(60) else None)
    monkeypatch.setattr(worker.Job, "_answer", lambda _, text: (answers.append(text), answered.set()))
    home.hook("session-start", "one")
    assert "pull from origin has not finished" in answers[0] and "Theirs." not in answers[0]
    for _ in range(2):
        home.hook("user-prompt-submit", "one")
    assert "Theirs." in answers[1] and answers[2] == ""


def test_a_new_conflict_is_told_once(home, here, desktop, drive):
    id = push_from(desktop, "The limit is 100.")
    home.hook("session-start", "one")
    here.run("edit", id, "--content", "The limit is 200.")
    desktop.run("edit", id, "--content", "The limit is 300.")
    desktop.run("push")
    assert "New conflicts in memory: 1;" in home.hook("session-start", "two")
    assert "New conflicts" not in home.hook("session-start", "three")
