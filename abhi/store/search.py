"""The search index on SQLite: FTS5 finds terms, and sqlite-vec compares the sign bits of vectors.

It holds no state, so it is as quick in a new process as in an old one. `search_upkeep` fills it.
"""

import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import apsw
import msgspec
import numpy as np

from abhi.errors import WaggleError
from abhi.recall.cues import Traits
from abhi.recall.embedding import Vectors
from abhi.recall.index import Candidate, Kind, Link, Scope, Seqs, Span
from abhi.store.search_upkeep import matching, sign_bits

_FAVOUR = 0.06  # of the bits, which is worth about 0.2 in cosine
_TRAITS = msgspec.msgpack.Decoder(Traits)
_IN_SPANS = """json_each(:spans) AS span CROSS JOIN search_entry AS entry INDEXED BY search_entry_time
    ON entry.begins >= span.value ->> 0 AND entry.begins < span.value ->> 1"""
_BESIDE = """(SELECT other.seq FROM search_entry AS other INDEXED BY search_entry_order
    WHERE other.kind = entry.kind AND other.project = entry.project AND other.session_id = entry.session_id
    AND (other.position, other.begins, other.seq) {0} (entry.position, entry.begins, entry.seq)
    ORDER BY other.position {1}, other.begins {1}, other.seq {1} LIMIT 1)"""
_NEIGHBOURS = {"node": "NULL, NULL", "turn": f"{_BESIDE.format('<', 'DESC')}, {_BESIDE.format('>', 'ASC')}"}
_REPLACED = """EXISTS (SELECT 1 FROM node AS ended CROSS JOIN edge ON edge.target_id = ended.id
    WHERE ended.seq = entry.seq AND edge.live AND edge.relationship IN ('updates', 'contradicts'))"""
_EDGE_ENDS = (("source_id", "target_id"), ("target_id", "source_id"))


class SqliteSearchIndex:
    """A `SearchIndex` over a connection."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def size(self, kind: Kind, scope: Scope) -> int:
        if not scope.owners():  # FTS5 keeps a row for each record here, and SQLite counts a whole table fastest
            return int(self._db.execute(f"SELECT count(*) FROM search_{kind}_terms_docsize").get)
        where, values = _filter(kind, scope, times=False)
        query = f"SELECT count(*) FROM search_entry AS entry INDEXED BY search_entry_order WHERE {where}"
        return int(self._db.execute(query, values).get)

    def postings(self, kind: Kind, scope: Scope, term: str, limit: int | None = None) -> Seqs:
        table = f"search_{kind}_terms"
        return self._seqs(
            f"SELECT rowid AS seq FROM {table} WHERE {table} MATCH :match ORDER BY rowid LIMIT :limit",
            {"match": matching([term], scope), "limit": limit or -1},
        )

    def nearest(
        self, kind: Kind, scope: Scope, model: str, vector: Vectors, limit: int, favoured: Sequence[Span] = ()
    ) -> list[int]:
        self._load_sqlite_vec()
        where, values = _filter(kind, scope)
        bits = sign_bits((vector > 0).tobytes())
        values |= {"model": model, "bits": bits, "limit": limit}
        distance = "vec_distance_hamming(vec_bit(bits), vec_bit(:bits))"
        if favoured:
            distance += f" - {int(len(vector) * _FAVOUR)} * {_began_within(favoured)}"
        rows: Any = self._db.execute(
            f"""SELECT seq FROM search_sketch AS entry
            WHERE model = :model AND {where} AND length(bits) = {len(bits)}
            ORDER BY {distance} LIMIT :limit""",
            values,
        )
        return [seq for (seq,) in rows]

    def during(self, kind: Kind, scope: Scope, spans: Sequence[Span]) -> Seqs:
        where, values = _filter(kind, scope, times=False)
        return self._seqs(f"SELECT seq FROM {_IN_SPANS} WHERE {where}", values | {"spans": _json(spans)})

    def visible(self, kind: Kind, scope: Scope, seqs: Seqs, limit: int) -> list[int]:
        where, values = _filter(kind, scope, by_key=True)
        found: list[int] = []
        # Most records are visible, so the first stretch is nearly always the only one.
        for start in range(0, len(seqs), 2 * limit):
            rows: Any = self._db.execute(
                f"""SELECT seq FROM json_each(:seqs) AS wanted
                CROSS JOIN search_entry AS entry ON seq = wanted.value WHERE {where}""",
                values | {"seqs": _json(seqs[start : start + 2 * limit].tolist())},
            )
            found += [seq for (seq,) in rows]
            if len(found) >= limit:
                break
        return found[:limit]

    def candidates(self, kind: Kind, scope: Scope, seqs: Sequence[int], model: str | None) -> list[Candidate]:
        where, values = _filter(kind, scope, by_key=True)
        # The join with the record's own table hides what was deleted since the index last caught up.
        rows: Any = self._db.execute(
            f"""SELECT entry.seq, record.id, entry.project, entry.session_id, begins, updated, traits,
                (SELECT data FROM vector WHERE vector.key = entry.text_key AND model = :model), {_NEIGHBOURS[kind]}
            FROM json_each(:seqs) AS wanted
            CROSS JOIN search_entry AS entry ON entry.seq = wanted.value
            CROSS JOIN {kind} AS record ON record.seq = entry.seq
            WHERE {where} AND record.live""",
            values | {"seqs": _json(seqs), "model": model},
        )
        return [
            Candidate(seq, id, project, session_id, begins, updated, _TRAITS.decode(traits), *rest)
            for seq, id, project, session_id, begins, updated, traits, *rest in rows
        ]

    def links(self, seqs: Sequence[int], limit: int) -> list[Link]:
        found: list[Link] = []
        for near, far in _EDGE_ENDS:
            rows: Any = self._db.executemany(
                f"""SELECT origin.seq, other.seq, relationship, coalesce(weight, 1.0) {_edges(near, far)}
                AND origin.seq = ? ORDER BY weight DESC, edge.seq DESC LIMIT ?""",
                [(seq, limit) for seq in seqs],
            )
            found += [Link(*row) for row in rows]
        return found

    def degrees(self, seqs: Sequence[int]) -> dict[int, int]:
        counts = (f"(SELECT count(*) {_edges(near, far)} AND origin.seq = wanted.value)" for near, far in _EDGE_ENDS)
        rows: Any = self._db.execute(
            f"SELECT wanted.value, {' + '.join(counts)} FROM json_each(?) AS wanted", (_json(seqs),)
        )
        return {seq: count for seq, count in rows}  # noqa: C416 (dict() would take the cursor for a mapping)

    def _seqs(self, query: str, values: dict[str, Any]) -> Seqs:
        """Read a long column as one string, which is several times faster than row by row."""
        joined = self._db.execute(f"SELECT group_concat(seq) FROM ({query})", values).get
        return np.fromstring(joined or "", dtype=np.int64, sep=",")

    def _load_sqlite_vec(self) -> None:
        if self._db.execute("SELECT 1 FROM pragma_function_list WHERE name = 'vec_bit'").get:
            return
        package = find_spec("sqlite_vec")
        if package is None or package.origin is None:
            raise WaggleError("sqlite-vec is not installed", "install Waggle again")
        self._db.enable_load_extension(True)
        try:
            self._db.load_extension(str(Path(package.origin).with_name("vec0")))
        finally:
            self._db.enable_load_extension(False)


def _json(values: Sequence[Any]) -> str:
    return msgspec.json.encode(values).decode()


def _began_within(spans: Sequence[Span]) -> str:
    """1 or 0. The latest span is tried first, so that most rows are settled by a comparison or two."""
    cases = (
        f"WHEN begins >= {end:f} THEN 0 WHEN begins >= {start:f} THEN 1"
        for start, end in sorted(spans, key=lambda span: span[1], reverse=True)
    )
    return f"CASE {' '.join(cases)} ELSE 0 END"


def _edges(near: str, far: str) -> str:
    return f"""FROM node AS origin CROSS JOIN edge ON edge.{near} = origin.id
        CROSS JOIN node AS other ON other.id = edge.{far} WHERE edge.live AND other.live"""


def _filter(kind: Kind, scope: Scope, *, times: bool = True, by_key: bool = False) -> tuple[str, dict[str, Any]]:
    """A condition on the table named `entry`, and its values.

    `by_key` is for a lookup of given rows: a unary plus keeps SQLite from scanning the scope's index for each.
    """
    entry = "+entry" if by_key else "entry"
    conditions = ["entry.kind = :kind"]
    values: dict[str, Any] = {"kind": kind}
    for column, allowed in scope.owners().items():
        named = {f"{column}{number}": value for number, value in enumerate(allowed)}
        conditions.append(f"{entry}.{column} IN ({', '.join(f':{name}' for name in named)})")
        values |= named
    values["moment"] = scope.as_of.timestamp() if scope.as_of else time.time()
    if times and scope.as_of:
        conditions.append("+entry.begins <= :moment")
    if times and not scope.include_invalidated:
        replaced = f" OR {_REPLACED}" if scope.include_replaced and kind == "node" else ""
        conditions.append(f"(entry.ends IS NULL OR entry.ends > :moment{replaced})")
    return " AND ".join(conditions), values
