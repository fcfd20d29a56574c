"""The working graph in SQL."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from abhi.batches import batched
from abhi.errors import DamagedError
from abhi.model import schema
from abhi.model.kinds import EDGES, ENDS, KINDS, MEMORY_KINDS, NODES, TURNS, WINDOWS, Kind
from abhi.model.line import SEVERAL_VERSIONS, TOMBSTONE
from abhi.model.visible import VisibleRecord, visible_records
from abhi.snapshot.changes import Change, Changes, no_changes
from abhi.snapshot.summary import Summary
from abhi.store.engine import NO_LIMIT, DuplicateError, Engine
from abhi.store.rows import COLUMNS, TABLES, rows_of
from abhi.store.setting_keys import EVER_PRIVATE

_RECORDS_AT_ONCE = 4096
_PRIVATE = COLUMNS[NODES].index("private")


def _is_live(end: str) -> str:
    return f"EXISTS (SELECT 1 FROM node WHERE node.id = {end} AND node.live)"


def _may_change_liveness(change: Change) -> bool:
    """Whether a change may delete or revive a node. False for a plain edit."""
    return any(line is None or TOMBSTONE in line or SEVERAL_VERSIONS in line for line in change)


class SqlGraph:
    """The `Graph` protocol in SQL. Each visible record has a row; the record's own row also holds its line."""

    def __init__(self, db: Engine) -> None:
        self._db = db

    def lines(self, kind: Kind, ids: Iterable[str]) -> dict[str, bytes]:
        return dict(self._db.among(f"SELECT id, line FROM {TABLES[kind]} WHERE line IS NOT NULL AND id IN ()", ids))

    def all_lines(self, kind: Kind) -> Iterator[bytes]:
        return (line for (line,) in self._db.each(f"SELECT line FROM {TABLES[kind]} WHERE line IS NOT NULL"))

    def conversation_lines(self, kind: Kind, session_id: str) -> dict[str, bytes]:
        sql = f"SELECT id, line FROM {TABLES[kind]} WHERE (session_id = ? OR conflict) AND line IS NOT NULL"
        return dict(self._db.all(sql, (session_id,)))

    def visible(self, kind: Kind, ids: Iterable[str]) -> dict[str, VisibleRecord]:
        rows = self._db.among(f"SELECT id, record, line FROM {TABLES[kind]} WHERE live AND id IN ()", ids)
        return {record.id: record for record in self.visible_from_rows(kind, rows)}

    def visible_from_rows(
        self, kind: Kind, rows: Iterable[tuple[str, str | None, bytes | None]]
    ) -> Iterator[VisibleRecord]:
        """Yield the visible record for each row of `id, record, line`."""
        for id, record, line in rows:
            shown = visible_records(kind, line)
            if record:  # an edge row may belong to a node in conflict
                shown = [
                    visible
                    for of in {kind, NODES}
                    for visible in visible_records(of, self.lines(of, [record]).get(record))
                ]
            yield from (visible for visible in shown if visible.id == id)

    def complete(self, kind: Kind, prefix: str, limit: int) -> list[str]:
        sql = f"SELECT id FROM {TABLES[kind]} WHERE id >= ? AND id < ? AND live ORDER BY id LIMIT ?"
        return self._db.column(sql, (prefix, prefix + "\U0010ffff", limit))

    def write(self, changes: Changes, *, committed: bool = False) -> None:
        changes = {kind: changes[kind] for kind in KINDS if changes.get(kind)}
        for kind, by_id in changes.items():
            if not committed:
                rows = ((kind, id, change.old) for id, change in by_id.items())
                self._db.run_many("INSERT OR IGNORE INTO pending VALUES (?, ?, ?)", rows)
        touched = self._remove_side_rows(changes)
        # Every old row goes first: a node's conflict adds an edge row, under an id that an old edge may have had.
        for kind, by_id in changes.items():
            self._db.among(f"DELETE FROM {TABLES[kind]} WHERE id IN ()", (id for id, (old, _) in by_id.items() if old))
        for kind, by_id in changes.items():
            new_lines = (change.new for change in by_id.values() if change.new)
            for batch in batched(new_lines, _RECORDS_AT_ONCE):
                self._insert(kind, batch)
            if kind == NODES:
                self._show_or_hide_edges(
                    {*touched, *(id for id, change in by_id.items() if _may_change_liveness(change))}
                )

    def _remove_side_rows(self, changes: Changes) -> list[str]:
        """Delete the extra rows of these records' conflicts, and any extra row whose id a new record takes."""
        removed = []
        for kind in MEMORY_KINDS:
            owners = changes.get(kind, {}), changes.get(NODES, {})
            rows = self._db.all(f"SELECT id, record FROM {TABLES[kind]} WHERE record IS NOT NULL")
            ids = [id for id, record in rows if id in owners[0] or any(record in owner for owner in owners)]
            self._db.among(f"DELETE FROM {TABLES[kind]} WHERE id IN ()", ids)
            removed += ids
        return removed

    def _insert(self, kind: Kind, batch: list[bytes]) -> None:
        schema.check_sizes(batch)
        groups: dict[tuple[bool, Kind], list[tuple[Any, ...]]] = defaultdict(list)
        for line in batch:
            for table, row in rows_of(kind, line):
                groups[row[1] is not None, table].append(row)
        for is_side, table in sorted(groups, key=lambda group: (group[0], KINDS.index(group[1]))):
            marks = {column: f"?{number}" for number, column in enumerate(COLUMNS[table], start=1)}
            if table == EDGES:
                marks["live"] += f" AND {_is_live(marks['source_id'])} AND {_is_live(marks['target_id'])}"
            elif table in (NODES, TURNS) and any(row[_PRIVATE] for row in groups[is_side, table]):
                self._db.run("INSERT OR IGNORE INTO setting VALUES (?, '')", (EVER_PRIVATE.name,))
            verb = "INSERT OR IGNORE" if is_side else "INSERT"
            sql = f"{verb} INTO {TABLES[table]} ({', '.join(marks)}) VALUES ({', '.join(marks.values())})"
            try:
                self._db.run_many(sql, groups[is_side, table])
            except DuplicateError:
                raise DamagedError(f"the incoming memory is damaged: two of its {kind} have the same id") from None

    def _show_or_hide_edges(self, node_ids: set[str]) -> None:
        live = f"(NOT deleted AND {_is_live('source_id')} AND {_is_live('target_id')})"
        for end in ENDS:
            self._db.among(f"UPDATE edge SET live = NOT live WHERE {end} IN () AND live != {live}", node_ids)

    def pending(self) -> Changes:
        return {kind: {id: Change(old, new) for id, old, new in self._pending(kind)} for kind in KINDS}

    def has_pending(self) -> bool:
        return any(self._pending(kind, limit=1) for kind in KINDS)

    def _pending(self, kind: Kind, limit: int = NO_LIMIT) -> list[tuple[str, bytes | None, bytes | None]]:
        rows = f"pending LEFT JOIN {TABLES[kind]} USING (id)"
        return self._db.all(
            f"SELECT id, old, line FROM {rows} WHERE kind = ? AND old IS DISTINCT FROM line LIMIT ?", (kind, limit)
        )

    def forget_pending(self) -> None:
        self._db.run("DELETE FROM pending")

    def withheld(self) -> Changes:
        private = "IN (SELECT id FROM node WHERE private)"
        absent = "NOT EXISTS (SELECT 1 FROM node WHERE node.id = {})"
        tests: list[tuple[Kind, str]] = [
            (NODES, "private"),
            (TURNS, "private"),
            (EDGES, f"source_id {private}"),
            (EDGES, f"target_id {private}"),
            (EDGES, f"NOT live AND ({absent.format('source_id')} OR {absent.format('target_id')})"),
        ]
        changes = no_changes()
        for kind, test in tests:
            rows = self._db.all(f"SELECT id, line FROM {TABLES[kind]} WHERE {test}")
            changes[kind].update((id, Change(line, None)) for id, line in rows if line)
        return changes

    def private_lines(self, kind: Kind) -> dict[str, bytes]:
        rows = self._db.all(f"SELECT id, line, live FROM {TABLES[kind]} WHERE private")
        return {id: line for id, line, live in rows if line and live}

    def latest_lines(self, kind: Kind, limit: int) -> list[bytes]:
        sql = f"SELECT line FROM {TABLES[kind]} WHERE line IS NOT NULL ORDER BY seq DESC LIMIT ?"
        return self._db.column(sql, (limit,))

    def tombstones_in(self, session_ids: Iterable[str]) -> list[bytes]:
        return [
            line for (line,) in self._db.among("SELECT line FROM node WHERE NOT live AND session_id IN ()", session_ids)
        ]

    def was_ever_private(self) -> bool:
        return bool(self._db.value("SELECT 1 FROM setting WHERE name = ?", (EVER_PRIVATE.name,)))

    def contested(self, *, resolved: bool = False) -> list[tuple[Kind, bytes]]:
        tests: list[tuple[Kind, str]] = [(kind, "conflict") for kind in MEMORY_KINDS]
        if resolved:
            tests.append((EDGES, """NOT conflict AND instr(line, CAST('"resolved":true' AS BLOB)) > 0"""))
        # An edge's first side may be hidden while another, with other ends, is not.
        shown = "line IS NOT NULL AND (live OR id IN (SELECT record FROM {0} WHERE record IS NOT NULL AND live))"
        return [
            (kind, line)
            for kind, test in tests
            for line in self._db.column(
                f"SELECT line FROM {TABLES[kind]} WHERE {test} AND {shown.format(TABLES[kind])}"
            )
        ]

    def edges_at(self, node_ids: Iterable[str]) -> list[VisibleRecord]:
        ids, sql = list(node_ids), "SELECT seq, id, record, line FROM edge WHERE live AND {} IN ()"
        rows = {row[0]: row[1:] for end in ENDS for row in self._db.among(sql.format(end), ids)}
        return list(self.visible_from_rows(EDGES, (rows[seq] for seq in sorted(rows))))

    def edge_lines_at(self, node_ids: Iterable[str]) -> dict[str, bytes]:
        ids, sql = list(node_ids), "SELECT id, line FROM edge WHERE line IS NOT NULL AND {} IN ()"
        return dict(row for end in ENDS for row in self._db.among(sql.format(end), ids))

    def node_runs(self, projects: Iterable[str]) -> Iterator[list[bytes]]:
        sql = "SELECT line FROM node WHERE live AND project = ? AND line IS NOT NULL"
        found = (line for project in projects for (line,) in self._db.each(sql, (project,)))
        return batched(found, _RECORDS_AT_ONCE)

    def count(self, kind: Kind) -> int:
        table = TABLES[kind]  # SQLite counts a whole table far faster than a part of one
        return int(self._db.value(f"SELECT (SELECT count(*) FROM {table}) - count(*) FROM {table} WHERE NOT live"))

    def tally(self, kind: Kind, column: str, projects: Sequence[str] = ()) -> dict[str, int]:
        assert column in COLUMNS[kind]
        where = f"live AND project IN ({', '.join('?' * len(projects))})" if projects else "live"
        sql = f"SELECT {column}, count(*) FROM {TABLES[kind]} WHERE {where} GROUP BY 1 ORDER BY 1"
        return dict(self._db.all(sql, projects))

    def summary(self) -> Summary:
        """Fast path for `RecordCounter`, which defines these counts: the indexes answer without reading a line."""
        node_types, edge_types = self.tally(NODES, "node_type"), self.tally(EDGES, "relationship")
        turns = self.tally(TURNS, "project")
        contested = (record for kind, line in self.contested() for record in visible_records(kind, line))
        return Summary(
            node_count=sum(node_types.values()),
            edge_count=sum(edge_types.values()),
            transcript_count=sum(turns.values()),
            context_window_count=self.count(WINDOWS),
            conflict_count=len({record.conflict or record.id for record in contested}),
            node_types=node_types,
            edge_types=edge_types,
            projects=dict(sorted((Counter(self.tally(NODES, "project")) + Counter(turns)).items())),
        )

    def most_connected(self, limit: int) -> dict[str, int]:
        # Counting from the indexes and taking off the few hidden edges never reads the table.
        parts = [
            f"SELECT {end} AS id, {sign}count(*) AS edges FROM edge {where} GROUP BY {plain}{end}"
            for end in ENDS
            for sign, where, plain in (("", "", ""), ("-", "WHERE NOT live", "+"))
        ]
        sql = f"SELECT id, sum(edges) FROM ({' UNION ALL '.join(parts)}) AS ends GROUP BY id"
        return {id: int(edges) for id, edges in self._db.all(f"{sql} ORDER BY 2 DESC, 1 LIMIT ?", (limit,)) if edges}
