"""The search index on SQLite: FTS5 finds terms, and sqlite-vec compares the sign bits of vectors.

It holds no state, so it is as quick in a new process as in an old one. `index_writer` fills it.
"""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from abhi.recall.index import Kind, Scope, Seqs
from abhi.store.database import Database
from abhi.store.index_writer import matching
from abhi.store.search_sql import SqlSearchIndex


class SqliteSearchIndex(SqlSearchIndex):
    IS_WANTED = "IN (SELECT value FROM json_each(:seqs))"
    SPANS = "json_each(:spans) AS span"
    JOINED = "group_concat(seq)"
    _db: Database

    def postings(self, kind: Kind, scope: Scope, term: str, limit: int | None = None) -> Seqs:
        table = f"search_{kind}_terms"
        return self._seqs(
            f"SELECT rowid AS seq FROM {table} WHERE {table} MATCH :match ORDER BY rowid LIMIT :limit",
            {"match": matching([term], scope), "limit": limit or -1},
        )

    def _hamming_distance(self) -> str:
        package = find_spec("sqlite_vec")
        if package is None or package.origin is None:  # it has no wheel for Windows on Arm
            self._add_python_distance()
            return "differing_bits(bits, :bits)"
        self._load_sqlite_vec(Path(package.origin).with_name("vec0"))
        return "vec_distance_hamming(vec_bit(bits), vec_bit(:bits))"

    def _add_python_distance(self) -> None:
        if not self._has_function("differing_bits"):
            self._db.connection.create_scalar_function("differing_bits", _differing_bits, 2, deterministic=True)

    def _load_sqlite_vec(self, library: Path) -> None:
        if self._has_function("vec_bit"):
            return
        self._db.connection.enable_load_extension(True)
        try:
            self._db.connection.load_extension(str(library))
        finally:
            self._db.connection.enable_load_extension(False)

    def _has_function(self, name: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM pragma_function_list WHERE name = ?", (name,)))


def _differing_bits(*pair: Any) -> int:
    return (int.from_bytes(pair[0]) ^ int.from_bytes(pair[1])).bit_count()
