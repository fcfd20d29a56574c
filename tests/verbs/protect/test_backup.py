import sqlite3
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import zstandard
from machines import FIXTURES

from abhi import memory
from waggle_cli import config

SECRET = {"WAGGLE_PASSPHRASE": "four quite random words"}


def state(machine):
    return [machine.json(command) for command in ("log", "branch", "tag", "status")], machine.hash


def test_a_backup_brings_everything_to_a_new_machine(laptop, desktop):
    laptop.add("Dear diary.", "--private")
    purged = laptop.add("A mistake.")
    laptop.run("commit", "-o", "old.abhi")
    laptop.run("remote", "init", "folder", **SECRET)
    for step in (f"purge {purged} --yes", "sync", "tag v1", "switch -c side", "add Aside.", "switch main", "add New."):
        laptop.run(*step.split())
    (laptop.folder / ".abhiignore").write_text("clients/\n")
    config.config_path().parent.mkdir()
    config.config_path().write_text("tools = 'all'\n")
    assert "(1 private)" in laptop.run("backup", "create", "all.enc", "--encrypt", **SECRET).out
    assert not zipfile.is_zipfile("all.enc")
    config.config_path().unlink()

    assert "passphrase" in desktop.run("backup", "restore", "all.enc", code=2).err
    assert desktop.json("backup", "restore", "all.enc", **SECRET)["previous_database"] is None
    assert state(desktop) == state(laptop)
    assert (desktop.folder / ".abhiignore").read_text() == "clients/\n"
    assert config.config_path().read_text() == "tools = 'all'\n"
    for step in ("undo", "pull old.abhi", "sync", "fsck"):
        desktop.run(*step.split())
    assert desktop.texts() == ["Dear diary."]
    assert desktop.texts("side") == ["Aside.", "Dear diary."]


def test_the_replaced_database_is_kept_and_an_open_connection_goes_on(laptop):
    memory.add(laptop.workspace, "Old.")
    laptop.run("backup", "create", "all.zip")
    memory.add(laptop.workspace, "Newer.")
    previous = laptop.json("backup", "restore", "all.zip")["previous_database"]
    memory.add(laptop.workspace, "After.")
    assert laptop.texts() == ["After.", "Old."]
    assert laptop.json("backup", "restore", previous)["previous_database"] != previous
    assert laptop.texts() == ["Newer.", "Old."]


def test_what_was_purged_or_made_private_since_the_backup_stays_so(laptop):
    gone, cleaned, hidden, dropped = map(
        laptop.add, ("The pin is zebra.", "The host is zebra.", "Diary 1.", "Diary 2.")
    )
    for step in (
        "commit",
        "backup create all.zip",
        f"edit {hidden} --private",
        f"edit {dropped} --private",
        f"rm {dropped}",
    ):
        laptop.run(*step.split())
    laptop.run("edit", cleaned, "The host is a secret.")
    assert str(Path("all.zip").resolve()) in laptop.json("purge", "--matching", "zebra", "--yes")["files"]
    done = laptop.json("backup", "restore", "all.zip")
    assert done["purged_again"] == 2
    assert not any(b"zebra" in path.read_bytes() for path in laptop.folder.glob("memory.db*"))
    assert done["previous_database"] in laptop.json("purge", gone, "--dry-run")["files"]
    laptop.run("commit", "-o", "out.abhi")
    assert laptop.texts("out.abhi") == laptop.texts("HEAD~1")[2:] == ["The host is a secret."]
    laptop.run("fsck")


def test_a_backup_replaces_a_database_that_cannot_be_opened(laptop):
    laptop.add("Old.")
    laptop.run("backup", "create", "all.zip")
    laptop.db.write_bytes(damaged := bytes(4096) + laptop.db.read_bytes()[4096:])
    assert "Purge again" in laptop.run("backup", "restore", "all.zip").out
    assert laptop.texts() == ["Old."]
    assert (laptop.folder / "memory.db.before-restore.bak").read_bytes() == damaged


def test_no_write_is_lost_or_half_there_while_backups_are_made_and_restored(laptop):
    written, done = [laptop.add("First.")], threading.Event()

    def write():
        with laptop.workspace.for_another_thread() as workspace:
            while not done.wait(0.005):
                written.append(memory.add(workspace, f"Fact {len(written)}.").id)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        memory.backup(laptop.workspace, "all.zip")
        previous = memory.restore_backup(laptop.workspace, "all.zip").previous_database
    finally:
        done.set()
        writer.join()
    laptop.run("fsck")
    laptop.run("pull", previous)
    assert len(laptop.texts()) == len(written)


def flipped(data):
    return data[: len(data) // 2] + bytes([data[len(data) // 2] ^ 1]) + data[len(data) // 2 + 1 :]


def test_bad_input_changes_nothing(laptop):
    laptop.add("Old.")
    laptop.run("backup", "create", "all.zip")
    laptop.run("commit", "-o", "a.abhi")
    with closing(sqlite3.connect("other.db")) as other:
        other.execute("CREATE TABLE t (a)")
    good, database = Path("all.zip").read_bytes(), laptop.db.read_bytes()
    for data, cause in (
        (good[:-30], "cut short or altered"),
        (flipped(good), "cut short or altered"),
        (b"", "not a backup"),
        (Path("a.abhi").read_bytes(), "waggle pull"),
        (Path("other.db").read_bytes(), "not a memory"),
        (database.replace(b'"content":"Old.', b'"content":"Odd.'), "the backup bad is damaged"),
    ):
        Path("bad").write_bytes(data)
        assert cause in laptop.run("backup", "restore", "bad", code=2).err
    assert "cannot read" in laptop.run("backup", "restore", "missing", code=2).err
    assert {path.name: path.read_bytes() for path in laptop.folder.iterdir()} == {"memory.db": database}


@pytest.mark.parametrize("command", ["pull", "restore"])
def test_a_command_for_memory_files_says_how_to_restore_a_backup(laptop, command):
    laptop.add("Old.")
    laptop.run("backup", "create", "all.zip")
    assert "waggle backup restore" in laptop.run(command, "all.zip", code=2).err


def test_where_a_backup_is_refused(laptop):
    assert "no memory" in laptop.run("backup", "create", "all.zip", code=2).err
    laptop.add("Dear diary.", "--private")
    Path("repo/.git").mkdir(parents=True)
    assert "git work tree" in laptop.run("backup", "create", "repo/docs/all.zip", code=2).err
    laptop.run("backup", "create", "repo/all", "--encrypt", **SECRET)
    assert "exists" in laptop.run("backup", "create", "repo/all", "--allow-git", code=2).err
    assert "is encrypted" in laptop.run("backup", "create", "repo/all", "--allow-git", "--overwrite", code=2).err
    assert "database itself" in laptop.run("backup", "create", laptop.db, "--overwrite", code=2).err
    with pytest.raises(memory.WaggleError, match="PostgreSQL"):
        memory.backup(memory.Workspace(laptop.db, url="postgresql:///unused"), "all.zip")
    assert Path(laptop.json("backup", "create", "nightly/")["output_path"]).parent.name == "nightly"


def test_a_database_of_the_first_release_restores(laptop):
    frozen = next((FIXTURES / "frozen" / "0.1.0").rglob("laptop/memory.db.zst"))
    with zstandard.open(frozen) as packed:
        Path("old.db").write_bytes(packed.read())
    assert laptop.json("backup", "restore", "old.db")["node_count"] > 0
    laptop.run("fsck")


def test_a_commit_message_that_was_purged_since_the_backup_stays_so(laptop):
    laptop.add("A note.")
    laptop.run("backup", "create", "older.zip")
    laptop.run("commit", "-m", "For zebra")
    laptop.run("backup", "create", "newer.zip")
    laptop.run("purge", "--matching", "zebra", "--yes")
    for name, message in (("newer.zip", "For [redacted]"), ("older.zip", ""), ("newer.zip", "[redacted]")):
        laptop.run("backup", "restore", name)
        assert message in laptop.run("log").out
        assert not any(b"zebra" in path.read_bytes() for path in laptop.folder.glob("memory.db*"))


def test_a_change_that_git_took_back_since_the_backup_stays_out(laptop):
    Path("repo/.git").mkdir(parents=True)
    file = Path("repo/memory.abhi")
    laptop.add("Accepted.")
    laptop.run("commit", "-o", file)
    accepted = file.read_bytes()
    laptop.add("Rejected.")
    laptop.run("backup", "create", "all.zip")
    laptop.run("commit", "-o", file)
    file.write_bytes(accepted)
    laptop.run("backup", "restore", "all.zip")
    laptop.run("commit", "-o", file)
    assert laptop.texts(file) == ["Accepted."]
