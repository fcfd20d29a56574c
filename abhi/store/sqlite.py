"""A Store in one SQLite file, which many processes may share."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING

from abhi.snapshot.vectors import Model
from abhi.store.database import Database
from abhi.store.graph import SqliteGraph
from abhi.store.journal import SqliteJournal
from abhi.store.upkeep import SqliteUpkeep

if TYPE_CHECKING:
    from abhi.store.indexing import SqliteIndexing
    from abhi.store.listing import SqliteListing

_LAST = "\U0010ffff"


class SqliteVectors:
    def __init__(self, db: Database) -> None:
        self._db = db

    def models(self) -> list[Model]:
        return [Model(*row) for row in self._db.all("SELECT name, dim FROM vector_model ORDER BY name, dim")]

    def get(self, model: Model, keys: Sequence[bytes]) -> list[bytes | None]:
        sql = "SELECT key, data FROM vector WHERE model = ? AND length(data) = ? AND key IN ()"
        return list(map(dict(self._db.among(sql, keys, model.name, model.dim)).get, keys))

    def put(self, model: Model, vectors: Mapping[bytes, bytes]) -> None:
        if vectors:
            self._db.run("INSERT OR IGNORE INTO vector_model VALUES (?, ?)", (model.name, model.dim))
            rows = ((model.name, key, data) for key, data in vectors.items())
            self._db.run_many("INSERT OR IGNORE INTO vector VALUES (?, ?, ?)", rows)

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM vector"))


class SqliteObjects:
    def __init__(self, db: Database) -> None:
        self._db = db

    def frames(self, digests: Sequence[str]) -> list[bytes]:
        found = dict(self._db.among("SELECT digest, frame FROM object WHERE digest IN ()", digests))
        return [found.get(digest, b"") for digest in digests]

    def missing(self, digests: Iterable[str]) -> list[str]:
        wanted = list(digests)
        held = {digest for (digest,) in self._db.among("SELECT digest FROM object WHERE digest IN ()", wanted)}
        return [digest for digest in wanted if digest not in held]

    def put_frames(self, frames: Mapping[str, bytes]) -> None:
        self._db.run_many("INSERT OR IGNORE INTO object VALUES (?, ?)", frames.items())

    def commit(self, id: str) -> bytes | None:
        body: bytes | None = self._db.value("SELECT body FROM revision WHERE id = ?", (id,))
        return body

    def commit_ids(self, prefix: str = "") -> list[str]:
        return self._db.column("SELECT id FROM revision WHERE id >= ? AND id < ?", (prefix, prefix + _LAST))

    def put_commit(self, id: str, body: bytes) -> None:
        self._db.run("INSERT OR IGNORE INTO revision VALUES (?, ?)", (id, body))


class SqliteSettings:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, name: str) -> str | None:
        value: str | None = self._db.value("SELECT value FROM setting WHERE name = ?", (name,))
        return value

    def under(self, prefix: str) -> dict[str, str]:
        rows = self._db.all("SELECT name, value FROM setting WHERE name >= ? AND name < ?", (prefix, prefix + _LAST))
        return {name.removeprefix(prefix): value for name, value in rows}

    def set(self, name: str, value: str | None) -> None:
        if value is None:
            self._db.run("DELETE FROM setting WHERE name = ?", (name,))
        else:
            self._db.run("INSERT OR REPLACE INTO setting VALUES (?, ?)", (name, value))


class SqliteStore:
    def __init__(self, db: Database) -> None:
        self.db = db
        self.name = str(db.path)
        self.graph = SqliteGraph(db)
        self.vectors = SqliteVectors(db)
        self.objects = SqliteObjects(db)
        self.settings = SqliteSettings(db)
        self.journal = SqliteJournal(db)
        self.upkeep = SqliteUpkeep(db)

    @cached_property
    def indexing(self) -> "SqliteIndexing":
        from abhi.store.indexing import SqliteIndexing

        return SqliteIndexing(self.db)

    @cached_property
    def listing(self) -> "SqliteListing":
        from abhi.store.listing import SqliteListing

        return SqliteListing(self.db)

    def writing(self) -> AbstractContextManager[None]:
        return self.db.transaction(write=True)

    def reading(self) -> AbstractContextManager[None]:
        return self.db.transaction(write=False)

    def damage(self) -> list[str]:
        return [f"SQLite: {finding}" for finding in self.db.column("PRAGMA integrity_check(20)") if finding != "ok"]

    def close(self) -> None:
        self.db.close()
