"""The cache of one work tree's notes: a store of its own, plus which file gave what, and the judge's verdicts.

Nothing is in it that the files do not say, so it may be deleted at any time.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from abhi.errors import WaggleError
from abhi.store.database import Database
from abhi.store.in_memory import open_in_memory
from abhi.store.protocol import Store
from abhi.store.setting_keys import OWN_ROWS_JUDGED
from abhi.store.sqlite import SqliteStore

_TABLES = """
CREATE TABLE IF NOT EXISTS note_file (name TEXT PRIMARY KEY, state TEXT, digest TEXT, entry BLOB) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS purged_note (digest TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS verdict (
    id TEXT PRIMARY KEY, earlier TEXT, later TEXT, earlier_key BLOB, later_key BLOB, line BLOB, dismissed BOOLEAN
)"""


class CachedFile(NamedTuple):
    state: str  # its times, size and inode; empty if it may have changed again within the clock's resolution
    digest: str
    entry: bytes  # what it gave, as JSON


class CachedVerdict(NamedTuple):
    """A contradiction with a mounted node. It holds while both nodes have the texts with these keys."""

    id: str
    earlier: str
    later: str
    earlier_key: bytes
    later_key: bytes
    line: bytes  # of the edge that readers see


class NoteCache(SqliteStore):
    @classmethod
    def open(cls, path: Path) -> "NoteCache":
        """Open the cache. One that is damaged, or that another release wrote, is rebuilt."""
        try:
            return cls._prepared(Database(path))
        except WaggleError:
            if not path.is_file():
                raise
            delete_cache(path)
            return cls._prepared(Database(path))

    @classmethod
    def in_memory(cls, name: str) -> "NoteCache":
        return cls._prepared(open_in_memory(name).db)

    @classmethod
    def _prepared(cls, db: Database) -> "NoteCache":
        try:
            db.run("PRAGMA synchronous = NORMAL")
            db.migrate()
            if "verdict" not in db.tables():
                with db.transaction(write=True):
                    db.run(_TABLES)
        except BaseException:
            db.close()
            raise
        return cls(db)

    def files(self) -> dict[str, CachedFile]:
        return {name: CachedFile(*row) for name, *row in self.db.all("SELECT * FROM note_file")}

    def set_files(self, files: Mapping[str, CachedFile], removed: Iterable[str] = ()) -> None:
        self.db.among("DELETE FROM note_file WHERE name IN ()", removed)
        rows = ((name, *file) for name, file in files.items())
        self.db.run_many("INSERT OR REPLACE INTO note_file VALUES (?, ?, ?, ?)", rows)

    def purged_digests(self) -> set[str]:
        """Return the digests of the files whose text was purged here. They are not read again until they change."""
        return set(self.db.column("SELECT digest FROM purged_note"))

    def add_purged(self, digests: Iterable[str]) -> None:
        self.db.run_many("INSERT OR IGNORE INTO purged_note VALUES (?)", ((digest,) for digest in digests))

    def verdicts(self) -> list[CachedVerdict]:
        sql = f"SELECT {', '.join(CachedVerdict._fields)} FROM verdict WHERE NOT dismissed"
        return [CachedVerdict(*row) for row in self.db.all(sql)]

    def add_verdicts(self, verdicts: Iterable[CachedVerdict]) -> None:
        """Store verdicts. A pair that was dismissed stays dismissed."""
        self.db.run_many(
            """INSERT INTO verdict VALUES (?, ?, ?, ?, ?, ?, FALSE) ON CONFLICT (id) DO UPDATE SET
            earlier = ?2, later = ?3, earlier_key = ?4, later_key = ?5""",
            verdicts,
        )

    def dismiss(self, id: str) -> None:
        self.db.run("UPDATE verdict SET dismissed = TRUE WHERE id = ?", (id,))

    def own_rows_judged(self, own: Store) -> int:
        """The last of the user's node rows that was compared with the notes. Each new note meets all of them."""
        judged = OWN_ROWS_JUDGED.get(self)
        return own.judging.last_judged() if judged is None else judged

    def set_own_rows_judged(self, seq: int) -> None:
        OWN_ROWS_JUDGED.set(self, seq)


def delete_cache(path: Path) -> None:
    for ending in ("", "-wal", "-shm"):
        Path(f"{path}{ending}").unlink(missing_ok=True)
