"""Converting between records and the flat rows of waggle-mcp 0.0.1.

A row has no versions, so one that Waggle wrote carries a note under the key `waggle`. With the notes, and the
whole lines of the records that no row can express, a snapshot comes back with the hash that it had.
"""

import hashlib
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from abhi import canonical
from abhi.errors import WaggleError
from abhi.model import line as lines
from abhi.model import schema
from abhi.model.edits import rewrite
from abhi.model.kinds import EDGES, KINDS, NODE_TYPES, NODES, REPOS, TURNS, WINDOWS, Fields, Kind, time_field
from abhi.model.line import Head
from abhi.model.projects import ID_PREFIX
from abhi.model.record import Record, Stamp, Version
from abhi.model.visible import VisibleRecord, visible_records
from abhi.snapshot.snapshot import Snapshot

NOTE = "waggle"

# What the reference stores, and Waggle computes or keeps elsewhere. Reading a memory must not change its hash.
_VECTOR = ("embedding", "embedding_b64", "embedding_dim", "embedding_model_id")
_COMPUTED: dict[Kind, tuple[str, ...]] = {
    NODES: (*_VECTOR, "access_count"),
    TURNS: _VECTOR,
    WINDOWS: (*_VECTOR, "node_count", "embedding_stale", "updated_at"),
    REPOS: ("updated_at",),
}
_NEW_FIELDS = (
    "private",
    "aliases",
    "message_identity",
)  # the reference's files never have these: write them only if set


class RowAnnotation(Struct, frozen=True, omit_defaults=True):
    """What Waggle adds to a row so that it can restore the record's version."""

    of: str  # a fingerprint of the row's fields, to tell when somebody has edited it
    head: Head | None = None  # absent: the row only shows a record that travels as a whole line


def to_line(kind: Kind, row: Fields) -> tuple[str, bytes | None]:
    """Return a row's id and line, modifying `row`. The line is None if the record is stored as a whole line."""
    note = row.pop(NOTE, None)
    id, created, fields = _parts(kind, row)
    if note is None:
        return id, lines.fresh(created, id, fields)
    note = msgspec.convert(note, RowAnnotation)
    if note.of == canonical.fingerprint(fields):
        return id, lines.single(created, id, fields, note.head) if note.head else None
    if note.head is None:
        return id, lines.fresh(created, id, fields)
    # Somebody edited the row by hand, which replaces the version that it was.
    before = Version(Stamp("", note.head.id, ""), tuple(note.head.replaces), ())
    stamp = Stamp(fields.get("updated_at", created), canonical.fingerprint("row", note.head.id, fields), "")
    return id, lines.encode(rewrite(kind, Record(id, created, (before,)), fields, stamp))


def _parts(kind: Kind, row: Fields) -> tuple[str, str, Fields]:
    for name in _COMPUTED.get(kind, ()):
        row.pop(name, None)
    id, created = row.pop("id", None), row.pop(time_field(kind), None) or ""
    if not isinstance(id, str):
        raise WaggleError("it has no id")
    if kind == NODES and row.get("updated_at") in (created, None):
        row.pop("updated_at", None)
    if kind == TURNS and row.get("content_hash") in (None, _turn_hash(row.get("transcript_text"))):
        row.pop("content_hash", None)
    return id, created, lines.sparse(kind, row)


def _turn_hash(text: object) -> str:
    return hashlib.sha256(" ".join(str(text or "").lower().split()).encode()).hexdigest()


class Exporter:
    """Turns a snapshot into rows. Ask for the kinds in the order of KINDS, then for `lines`."""

    def __init__(self, snapshot: Snapshot, *, for_reference: bool = False) -> None:
        self._snapshot, self._for_reference = snapshot, for_reference
        self._live: set[str] = set()
        self._conflict_edges: list[Fields] = []
        self._activity: dict[str, tuple[int, str]] = {}  # by window or repo: its members' count and last change
        self.lines: dict[Kind, list[msgspec.Raw]] = {kind: [] for kind in KINDS}

    def rows(self, kind: Kind) -> Iterator[Fields]:
        for line in self._snapshot.lines(kind):
            shown = visible_records(kind, line)
            if kind == EDGES:
                shown = [record for record in shown if self._live.issuperset(record.endpoints)]
            if kind == REPOS:  # its database allows one repo of each name, so a project record goes as a whole line
                shown = [record for record in shown if not record.id.startswith(ID_PREFIX)]
            rows = [self._row(record) for record in shown]
            for row in rows if self._for_reference and kind == NODES else ():
                if row.get("node_type", "note") not in NODE_TYPES and lines.parts(line).head:
                    row["node_type"] = "note"  # its database refuses a type that a user made up; the line keeps it
            self._annotate(kind, line, shown, rows)
            for record, row in zip(shown, rows, strict=True):
                if record.kind == kind:
                    yield row
                else:
                    self._conflict_edges.append(row)
        if kind == EDGES:
            yield from self._conflict_edges

    def _annotate(self, kind: Kind, line: bytes, shown: list[VisibleRecord], rows: list[Fields]) -> None:
        read_back = [_parts(record.kind, dict(row))[2] for record, row in zip(shown, rows, strict=True)]
        found = lines.parts(line)
        whole = len(rows) != 1 or bool(found.others) or read_back[0] != found.fields
        if whole:
            self.lines[kind].append(msgspec.Raw(line))
        if whole or found.head:
            for row, fields in zip(rows, read_back, strict=True):
                row[NOTE] = msgspec.to_builtins(
                    RowAnnotation(canonical.fingerprint(fields), None if whole else found.head)
                )

    def _row(self, record: VisibleRecord) -> Fields:
        row = {name: value for name, value in record.row().items() if value or name not in _NEW_FIELDS}
        if record.kind == NODES:
            self._live.add(record.id)
            self._count(row["context_window_id"], row["updated_at"])
            row["access_count"] = 0
        elif record.kind == TURNS:
            row.setdefault("content_hash", _turn_hash(record.text))
        elif record.kind in (WINDOWS, REPOS):
            members, last_change = self._activity.get(record.id, (0, ""))
            row["updated_at"] = max([record.created, row.get("closed_at") or "", last_change])
            if record.kind == WINDOWS:
                row |= {"node_count": members, "embedding_stale": True}
                self._count(row["repo_id"], row["updated_at"])
        return row

    def _count(self, group: str, changed: str) -> None:
        members, last_change = self._activity.get(group, (0, ""))
        self._activity[group] = members + 1, max(last_change, changed)


def checked_line(kind: Kind, value: object) -> tuple[str, bytes]:
    """Validate a record that was stored as a whole line, and return its id and bytes."""
    line = canonical.encode(value)
    return schema.check(kind, line + b"\n")[0].id, line
