"""A store that never touches the disk, so that it may hold a decrypted file."""

from pathlib import Path

import apsw

from abhi.store.database import Database
from abhi.store.engine import BUSY_SECONDS
from abhi.store.sqlite import SqliteStore


class _InMemory(Database):
    def __init__(self, name: str) -> None:
        self.path = Path(name)
        flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE
        self.connection = apsw.Connection(f"/{name}", flags=flags, vfs="memdb")
        self.connection.set_busy_timeout(BUSY_SECONDS * 1000)
        self.run("PRAGMA temp_store = MEMORY")


def open_in_memory(name: str) -> SqliteStore:
    """Open an in-memory store. Those of one name in a process share their content, until the last one closes."""
    db = _InMemory(name)
    db.migrate()
    return SqliteStore(db)
