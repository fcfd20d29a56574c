"""Listing records by scope and time, and following edges without reading them: the protocol, and its SQL."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Protocol

from msgspec import Struct

from abhi.model.face import Face
from abhi.model.kinds import EDGES, TURNS, Kind
from abhi.recall.index import Scope
from abhi.store.engine import NO_LIMIT, Engine
from abhi.store.graph import SqlGraph
from abhi.store.rows import TABLES

_TIE = "edge.id, source_id, target_id, relationship, weight, edge.conflict"


class Tie(Struct, frozen=True, omit_defaults=True):
    """A live edge, in brief."""

    id: str
    source_id: str
    target_id: str
    relationship: str
    weight: float
    open_conflict: bool = False

    def other_end(self, id: str) -> str:
        return self.target_id if self.source_id == id else self.source_id


class Listing(Protocol):
    """Every method sees live records alone, and ignores the scope's times."""

    def node_ids(
        self, scope: Scope, *, types: Sequence[str] = (), since: str = "", limit: int | None = None
    ) -> list[str]:
        """The last changed first."""

    def ending_after(self, scope: Scope, time: str, limit: int) -> list[str]:
        """The indexed nodes that are valid until some later time, the soonest to end first."""

    def turn_ids(self, scope: Scope) -> list[str]: ...

    def turn_before(self, project: str, session_id: str, index: int | None) -> Face | None:
        """The turn of a conversation that precedes this index, or with None its last."""

    def latest_turns(self, scope: Scope, limit: int) -> list[str]:
        """Of the indexed turns, the last said first."""

    def ties(self, node_ids: Iterable[str], relationships: Sequence[str] = ()) -> list[Tie]:
        """The edges with an end among these nodes, in the order of writing."""

    def ties_within(self, scope: Scope) -> list[Tie]:
        """The edges with both ends in the scope."""

    def edges_since(self, time: str, limit: int) -> list[Face]:
        """The newest first."""

    def conversations(self, kind: Kind) -> dict[tuple[str, str], int]:
        """How many nodes or turns each project and session has."""


class SqlListing:
    def __init__(self, db: Engine) -> None:
        self._db, self._graph = db, SqlGraph(db)

    def node_ids(
        self, scope: Scope, *, types: Sequence[str] = (), since: str = "", limit: int | None = None
    ) -> list[str]:
        where, values = _within("node", scope, node_type=types)
        sql = f"SELECT id FROM node WHERE live AND {where} AND updated_at >= ? ORDER BY updated_at DESC, seq DESC"
        return self._db.column(f"{sql} LIMIT ?", (*values, since, limit or NO_LIMIT))

    def ending_after(self, scope: Scope, time: str, limit: int) -> list[str]:
        where, values = _within("node", scope)
        return self._db.column(
            f"""SELECT id FROM search_entry INDEXED BY search_entry_ends CROSS JOIN node USING (seq)
            WHERE kind = 'node' AND ends > ? AND {where} ORDER BY ends LIMIT ?""",
            (datetime.fromisoformat(time).timestamp(), *values, limit),
        )

    def turn_ids(self, scope: Scope) -> list[str]:
        where, values = _within("turn", scope)
        return self._db.column(f"SELECT id FROM turn WHERE live AND {where}", values)

    def turn_before(self, project: str, session_id: str, index: int | None) -> Face | None:
        rows = self._db.all(
            """SELECT id, record, line FROM turn WHERE live AND session_id = ? AND project = ? AND turn_index < ?
            ORDER BY turn_index DESC LIMIT 1""",
            (session_id, project, 2**63 - 1 if index is None else index),
        )
        return next(self._graph.faces_of_rows(TURNS, rows), None)

    def latest_turns(self, scope: Scope, limit: int) -> list[str]:
        where, values = _within("entry", scope)
        return self._db.column(
            f"""SELECT id FROM search_entry AS entry INDEXED BY search_entry_time CROSS JOIN turn USING (seq)
            WHERE kind = 'turn' AND {where} ORDER BY begins DESC, position DESC LIMIT ?""",
            (*values, limit),
        )

    def ties(self, node_ids: Iterable[str], relationships: Sequence[str] = ()) -> list[Tie]:
        ids, (where, values) = list(node_ids), _within("edge", Scope(), relationship=relationships)
        rows = {
            seq: row
            for end in ("source_id", "target_id")
            for seq, *row in self._db.among(
                f"SELECT seq, {_TIE} FROM edge WHERE live AND {where} AND {end} IN ()", ids, *values
            )
        }
        return [_tie(*rows[seq]) for seq in sorted(rows)]

    def ties_within(self, scope: Scope) -> list[Tie]:
        where, values = _within("node", scope)
        inside = f"IN (SELECT id FROM node WHERE live AND {where})"
        sql = f"SELECT {_TIE} FROM edge WHERE live AND +source_id {inside} AND +target_id {inside}"
        return [_tie(*row) for row in self._db.all(sql, values * 2)]

    def edges_since(self, time: str, limit: int) -> list[Face]:
        # A line starts with its record's creation time.
        sql = "SELECT id, record, line FROM edge WHERE live AND line >= ? ORDER BY line DESC LIMIT ?"
        return list(self._graph.faces_of_rows(EDGES, self._db.all(sql, (f'["{time}'.encode(), limit))))

    def conversations(self, kind: Kind) -> dict[tuple[str, str], int]:
        rows = self._db.all(f"SELECT project, session_id, count(*) FROM {TABLES[kind]} WHERE live GROUP BY 1, 2")
        return {(project, session_id): count for project, session_id, count in rows}


def _tie(id: str, source_id: str, target_id: str, relationship: str, weight: float, conflict: int) -> Tie:
    return Tie(id, source_id, target_id, relationship, weight, bool(conflict))


def _within(table: str, scope: Scope, **more: Sequence[str]) -> tuple[str, list[str]]:
    """A condition for the scope and for any other columns' allowed values, and its parameters."""
    limits = {column: allowed for column, allowed in {**scope.owners(), **more}.items() if allowed}
    tests = [f"{table}.{column} IN ({', '.join('?' * len(allowed))})" for column, allowed in limits.items()]
    return " AND ".join(tests) or "TRUE", [value for allowed in limits.values() for value in allowed]
