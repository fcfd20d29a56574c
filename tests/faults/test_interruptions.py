"""Stop each verb at its writes, by death or by a full disk. What is left is the old state or the new one, and whole.

A forked child runs the real command over a SQLite file system that counts writes. By default every sync, rename and
removal is tried, and a spread of the page writes between them. With FAULTS=all in the environment, every one is,
and more verbs.
"""

import errno
import os
import shutil
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import apsw
import pytest
from machines import FIXTURES, REFERENCE, Machine

from abhi import memory
from abhi.model.kinds import MEMORY_KINDS
from abhi.store.database import Database
from abhi.verbs.remember import store_turns

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs a safe fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]

EVERY_WRITE = os.environ.get("FAULTS") == "all"
PAGE_WRITES_TRIED = 1_000_000 if EVERY_WRITE else 2
DIED = 99


class Fault:
    """From the write numbered `at` on, the process is dead or the disk is full."""

    def __init__(self, at, kills):
        self.at, self.kills, self.seen = at, kills, []

    def meets(self, what, error):
        self.seen.append(what)
        if len(self.seen) > self.at and self.kills:
            os._exit(DIED)
        if len(self.seen) > self.at and error:
            raise error

    def install(self):
        fault, full = self, OSError(errno.ENOSPC, "No space left on device")

        class File(apsw.VFSFile):
            def xWrite(self, data, offset):
                fault.meets("page", apsw.FullError("database or disk is full"))
                super().xWrite(data, offset)

            def xSync(self, flags):
                fault.meets("sync", None)
                super().xSync(flags)

            def xTruncate(self, size):
                fault.meets("truncate", None)
                super().xTruncate(size)

        class FileSystem(apsw.VFS):
            def xOpen(self, name, flags):
                return File(self.base, name, flags)

        base = apsw.vfs_names()[0]
        self.file_system = FileSystem("faulty", base, makedefault=True)
        self.file_system.base = base
        real_fsync = os.fsync
        os.fsync = lambda file: (
            fault.meets("fsync", None if Path(f"/proc/self/fd/{file}").is_dir() else full),
            real_fsync(file),
        )
        sys.addaudithook(lambda event, _: event in ("os.rename", "os.remove", "os.link") and fault.meets(event, None))
        sys.unraisablehook = lambda _: None

        def close(database):  # SQLite ignores a failed last checkpoint, but apsw raises what our own class raised
            with suppress(apsw.FullError):
                database.connection.close()

        Database.close = close


def the_laptop():
    return Machine("laptop", Path("world/laptop").absolute())


def interrupted(arguments, fault):
    """Run a command in a child. Return its exit code, what it printed as an error, and the writes that it met."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        code = 70
        try:
            fault.install()
            code, _, error = the_laptop().run(*arguments, code=None)
            os.write(writing, f"{' '.join(fault.seen)}\n{error}".encode())
        finally:
            os._exit(code)
    os.close(writing)
    with os.fdopen(reading, encoding="utf-8") as report:
        seen, _, error = report.read().partition("\n")
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), error, seen.split()


def seen_by(machine, *snapshot):
    machine.run("fsck", *snapshot)
    with machine.workspace as workspace:
        shown = memory.list_records(workspace, *snapshot)
        return sorted((record.kind, record.text) for record in shown if record.kind in MEMORY_KINDS)


def state():
    """What readers see in the database, the output file and the remote. Each must pass fsck."""
    seen = {"database": seen_by(the_laptop())}
    if Path("world/out.abhi").exists():
        seen["file"] = seen_by(the_laptop(), "world/out.abhi")
    if Path("world/remote").exists():
        fresh = Machine("fresh", Path("fresh").absolute())
        fresh.run("clone", "world/remote")
        seen["remote"] = seen_by(fresh)
        shutil.rmtree("fresh")
    return seen


def with_history(laptop):
    laptop.run("pull", REFERENCE / "no-vectors.abhi")
    laptop.run("commit", "-o", "world/out.abhi")
    laptop.add("Not committed yet.")


def with_garbage(laptop):
    with_history(laptop)
    laptop.run("pull", REFERENCE / "left.abhi")
    laptop.run("undo")


def with_a_remote(laptop):
    laptop.add("On both.")
    laptop.run("remote", "init", "world/remote", "--no-encrypt")
    laptop.run("sync")
    desktop = Machine("desktop", Path("desktop").absolute())
    desktop.run("clone", "world/remote")
    desktop.add("From the desktop.")
    desktop.run("sync")
    laptop.add("From the laptop.")


def with_replaced_text_on_a_remote(laptop):
    with_a_remote(laptop)
    laptop.run("sync")
    laptop.run("purge", "--matching", "On both", "--yes")


def with_the_reference_database(laptop):
    laptop.folder.mkdir(parents=True)
    shutil.copyfile(REFERENCE / "memory.db", laptop.db)


CHATS = FIXTURES / "imports/chatgpt.json"
VERBS = {
    "commit": (with_history, ["commit", "-o", "world/out.abhi"]),
    "pull": (with_history, ["pull", REFERENCE / "right.abhi", "--base", REFERENCE / "base.abhi"]),
    "import": (with_history, ["import", CHATS, FIXTURES / "imports/notes.md"]),
    "sync": (with_a_remote, ["sync"]),
    "purge": (with_history, ["purge", "--matching", "Redis", "--yes"]),
    "gc": (with_garbage, ["gc", "--keep-days", "0"]),
    "migration": (with_the_reference_database, ["add", "The first words after the move."]),
}
MORE_VERBS = {
    "first pull": (lambda laptop: laptop.run("status"), ["pull", REFERENCE / "session-scope.abhi"]),
    "restore": (with_history, ["restore", REFERENCE / "left.abhi"]),
    "undo": (with_garbage, ["undo", "--redo"]),
    "prune": (with_replaced_text_on_a_remote, ["remote", "prune"]),
}


def from_the_start(arguments, fault):
    shutil.rmtree("world")
    shutil.copytree("start", "world")
    return interrupted(arguments, fault)


def interruptions(prepare, arguments):
    """Leave the world as each fault in turn leaves it. Yield the states before, after and without it, and its place."""
    prepare(the_laptop())
    shutil.copytree("world", "start")
    old = state()
    code, error, writes = from_the_start(arguments, Fault(sys.maxsize, kills=False))
    assert code == 0, error
    new, outcomes = state(), Counter()
    pages = [at for at, what in enumerate(writes) if what == "page"]
    for at in sorted({*range(len(writes))} - {*pages} | {*pages[:: max(1, len(pages) // PAGE_WRITES_TRIED)]}):
        for kills in (True, False) if writes[at] in ("page", "fsync") else (True,):
            code, error, _ = from_the_start(arguments, Fault(at, kills))
            left, where = state(), f"{'killed' if kills else 'full'} at {writes[at]} {at} of {len(writes)}: {error}"
            assert code in ((DIED, 0) if kills else (0, 2)), where
            assert code != 0 or left == new, where
            assert code != 2 or (error.startswith("error: ") and "unexpected" not in error), where
            outcomes[code] += 1
            yield old, left, new, where
    print(f"{len(writes)} writes; exit codes {dict(outcomes)}")
    assert outcomes[DIED] > 3 and outcomes[2]


@pytest.mark.parametrize("verb", VERBS | MORE_VERBS if EVERY_WRITE else VERBS)
def test_an_interrupted_verb_leaves_the_old_state_or_the_new_and_can_run_again(verb):
    prepare, arguments = (VERBS | MORE_VERBS)[verb]
    finished = []
    for old, left, new, where in interruptions(prepare, arguments):
        assert all(left[place] in (old[place], new[place]) for place in old), where
        if left != new and (EVERY_WRITE or left not in finished):
            finished.append(left)
            the_laptop().run(*arguments)
            assert state() == new, where


def test_an_import_of_many_batches_is_finished_by_a_second_run_and_one_undo_takes_back_both(monkeypatch):
    monkeypatch.setattr(store_turns, "_BATCH_TURNS", 2)
    halfway = 0
    for old, left, new, where in interruptions(lambda laptop: laptop.add("Here before."), ["import", CHATS]):
        if left not in (old, new):
            halfway += 1
            the_laptop().run("import", CHATS)
            assert state() == new, where
            the_laptop().run("undo")
            assert state() == old, where
    assert halfway
