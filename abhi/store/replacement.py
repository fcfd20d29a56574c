"""Replacing a database that other processes may be using, and keeping a copy of the old one."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import apsw

from abhi import atomic
from abhi.store.database import Database, copy_pages, translating
from abhi.store.engine import BUSY_SECONDS

_LOG, _LOG_INDEX = "-wal", "-shm"


def kept_copies(path: Path) -> list[Path]:
    """The copies that a migration, a repair or a restore has left beside this database."""
    beside = path.parent.iterdir() if path.parent.is_dir() else ()
    return sorted(other for other in beside if other.name.startswith(f"{path.name}.before-"))


def next_copy(path: Path, event: str) -> Path:
    """An unused name, such as `memory.db.before-repair.bak`."""
    taken = {other.name for other in kept_copies(path)}
    names = (f"{path.name}.before-{event}{f'-{number}' if number else ''}.bak" for number in range(len(taken) + 1))
    return path.with_name(next(name for name in names if name not in taken))


@contextmanager
def replacing(path: Path, new: Database, event: str) -> Iterator[Path | None]:
    """Keep writers out of `path`, and yield the copy that is kept of it, if it exists.

    The block may go on writing to `new`, which has tables already. If it ends well, `path` then holds what `new`
    does, by one transaction that other processes see like any other. If not, nothing has changed.
    """
    kept = next_copy(path, event) if path.exists() else None
    with translating(path), ExitStack() as stack:
        transfer = _locked(path, new, stack) if kept else None
        try:
            if kept:
                _copy(path, kept, opens=transfer is not None)
            yield kept
        except BaseException:
            for suffix in ("", _LOG, _LOG_INDEX) if kept else ():
                Path(f"{kept}{suffix}").unlink(missing_ok=True)
            raise
        if transfer:
            transfer.step()
            return
        stack.close()
        with atomic.replacing(path) as stream:
            new.copy_to(stream.name)
            for suffix in (_LOG, _LOG_INDEX):  # the old file's log must not be applied to the new one
                Path(f"{path}{suffix}").unlink(missing_ok=True)


def _locked(path: Path, new: Database, stack: ExitStack) -> apsw.Backup | None:
    """A transfer that holds the write lock and has copied nothing yet. None if SQLite cannot open the file at all."""
    with suppress(apsw.NotADBError, apsw.CorruptError):
        old = stack.enter_context(closing(apsw.Connection(str(path))))
        old.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)  # until it has opened, its log stays as it is
        old.set_busy_timeout(BUSY_SECONDS * 1000)
        transfer = old.backup("main", new.connection, "main")
        stack.callback(transfer.close, True)
        transfer.step(0)
        stack.callback(_checkpoint, old, transfer)
        return transfer
    return None


def _checkpoint(old: apsw.Connection, transfer: apsw.Backup) -> None:
    transfer.finish()
    old.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0)


def _copy(path: Path, kept: Path, *, opens: bool) -> None:
    if opens:  # SQLite reads it, since closing the file ourselves would drop this process's locks
        with closing(apsw.Connection(str(path))) as reader, atomic.replacing(kept) as stream:
            copy_pages(reader, stream.name)
        return
    for suffix in ("", _LOG):
        if (source := Path(f"{path}{suffix}")).exists() and (source.stat().st_size or not suffix):
            with source.open("rb") as damaged, atomic.replacing(Path(f"{kept}{suffix}")) as stream:
                shutil.copyfileobj(damaged, stream)
