"""Stop each verb at its writes, by death or by a full disk. What is left is the old state or the new one, and whole.

A forked child runs the real command over a SQLite file system that counts writes. By default every sync, rename and
removal is tried, and a spread of the page writes between them. With FAULTS=all in the environment, every one is.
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

from abhi.store.database import Database

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs a safe fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]

PAGE_WRITES_TRIED = 1_000_000 if os.environ.get("FAULTS") == "all" else 4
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


def interrupted(arguments, fault):
    """Run a command in a child. Return its exit code, what it printed as an error, and the writes that it met."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        code = 70
        try:
            fault.install()
            code, _, error = Machine("laptop", Path("world/laptop").absolute()).run(*arguments, code=None)
            os.write(writing, f"{' '.join(fault.seen)}\n{error}".encode())
        finally:
            os._exit(code)
    os.close(writing)
    with os.fdopen(reading, encoding="utf-8") as report:
        seen, _, error = report.read().partition("\n")
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), error, seen.split()


def state():
    """What readers see in the database, the output file and the remote. Each must pass fsck."""
    laptop = Machine("laptop", Path("world/laptop").absolute())
    laptop.run("fsck")
    seen = {"database": tuple(laptop.texts())}
    if Path("world/out.abhi").exists():
        laptop.run("fsck", "world/out.abhi")
        seen["file"] = tuple(laptop.texts("world/out.abhi"))
    if Path("world/remote").exists():
        fresh = Machine("fresh", Path("world/fresh").absolute())
        fresh.run("clone", "world/remote")
        seen["remote"] = tuple(fresh.texts())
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


def with_the_reference_database(laptop):
    laptop.folder.mkdir(parents=True)
    shutil.copyfile(REFERENCE / "memory.db", laptop.db)


VERBS = {
    "commit": (with_history, ["commit", "-o", "world/out.abhi"]),
    "pull": (with_history, ["pull", REFERENCE / "right.abhi", "--base", REFERENCE / "base.abhi"]),
    "import": (with_history, ["import", FIXTURES / "imports/chatgpt.json"]),
    "sync": (with_a_remote, ["sync"]),
    "purge": (with_history, ["purge", "--matching", "Redis", "--yes"]),
    "gc": (with_garbage, ["gc", "--keep-days", "0"]),
    "migration": (with_the_reference_database, ["add", "The first words after the move."]),
}


@pytest.mark.parametrize("verb", VERBS)
def test_an_interrupted_verb_leaves_the_old_state_or_the_new(verb):
    prepare, arguments = VERBS[verb]
    prepare(Machine("laptop", Path("world/laptop").absolute()))
    shutil.copytree("world", "start")

    def attempt(fault):
        shutil.rmtree("world")
        shutil.copytree("start", "world")
        return *interrupted(arguments, fault), state()

    old = state()
    code, _, writes, new = attempt(Fault(sys.maxsize, kills=False))
    assert code == 0
    pages = [at for at, what in enumerate(writes) if what == "page"]
    tried = sorted({*range(len(writes))} - {*pages} | {*pages[:: max(1, len(pages) // PAGE_WRITES_TRIED)]})
    outcomes = Counter()
    for at in tried:
        for kills in (True, False) if writes[at] in ("page", "fsync") else (True,):
            code, error, _, after = attempt(Fault(at, kills))
            where = f"{'killed' if kills else 'full'} at {writes[at]} {at} of {len(writes)}: {error}"
            if verb == "import":  # it commits in batches, so that other writers get their turn, and it resumes
                assert {*old["database"]} <= {*after["database"]} <= {*new["database"]}, where
                Machine("laptop", Path("world/laptop").absolute()).run(*arguments)
                assert state() == new, where
            else:
                assert all(after[place] in (old[place], new[place]) for place in old), where
            assert code in ((DIED, 0) if kills else (0, 2)), where
            assert code != 0 or after == new, where
            assert code != 2 or (error.startswith("error: ") and "unexpected" not in error), where
            outcomes[code] += 1
    assert outcomes[DIED] > 3 and outcomes[2]
