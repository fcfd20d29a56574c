"""Describing conflicts for people: what is disputed, each side's value, and who wrote it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct

from abhi.model import line as lines
from abhi.model import sides
from abhi.model.graph import Edge, Node, as_result
from abhi.model.kinds import EDGES, MEMORY_KINDS, NODES, Kind
from abhi.model.record import Stamp
from abhi.model.visible import VisibleRecord, visible_records
from abhi.snapshot.changes import Changes
from abhi.snapshot.snapshot import Snapshot

FindNodes = Callable[[set[str]], dict[str, bytes]]
# One of these is in the line of any record that is or was contested.
_MARKS = (lines.SEVERAL_VERSIONS, b'"relationship":"contradicts"', b'"resolved":true')


class ConflictSide(Struct, frozen=True):
    """One side of a conflict: its values for the disputed fields, and who wrote them."""

    id: str  # of the node, edge or turn; empty for the side that deleted it
    values: dict[str, Any]  # of the disputed fields
    author: str
    time: str


class Conflict(Struct, frozen=True, kw_only=True):
    """One conflict: its cause, the disputed fields, and what each side says."""

    id: str
    # edit: one field has two values. deletion: one side deleted what the other edited.
    # contradiction: two nodes are joined by an ordinary contradicts edge.
    cause: Literal["edit", "deletion", "contradiction"]
    object_type: Kind
    object_id: str
    label: str
    fields: list[str]
    sides: list[ConflictSide]
    reason: str = ""  # where the texts of a contradiction disagree; `list_conflicts` works it out
    edge: Edge | None = None
    source_node: Node | None = None
    target_node: Node | None = None
    resolved: bool = False
    resolution_note: str = ""
    resolved_at: str | None = None


def contested(snapshot: Snapshot) -> Iterator[tuple[Kind, bytes]]:
    """Fast path for `describe` on every record: a search of the bytes yields those that may be in a conflict."""
    for kind in MEMORY_KINDS:
        yield from ((kind, line) for line in snapshot.lines_with(kind, _MARKS if kind == EDGES else _MARKS[:1]))


def describe(records: Iterable[tuple[Kind, bytes]], find_nodes: FindNodes, *, resolved: bool = False) -> list[Conflict]:
    """The conflicts among these records, oldest first."""
    disputes: list[tuple[list[VisibleRecord], Conflict]] = []
    edges: list[VisibleRecord] = []
    for kind, line in sorted(records, key=lambda record: record[1]):
        shown = visible_records(kind, line)
        if shown and shown[0].conflict:
            disputes.append(
                ([visible for visible in shown if visible.kind == kind], _between_versions(kind, line, shown))
            )
        elif shown and kind == EDGES and (shown[0].is_open_contradiction or (resolved and _is_settled(shown[0]))):
            edges.append(shown[0])
    disputed_edges = [visible for shown, _ in disputes for visible in shown if visible.kind == EDGES]
    ends = find_nodes({end for edge in (*edges, *disputed_edges) for end in edge.endpoints})

    def is_hidden(visible: VisibleRecord) -> bool:
        return visible.kind == EDGES and not all(visible_records(NODES, ends.get(end)) for end in visible.endpoints)

    found = [conflict for shown, conflict in disputes if not all(map(is_hidden, shown))]
    return found + [_between_nodes(edge, ends) for edge in edges if not is_hidden(edge)]


def opened_by(changes: Changes, find_old_nodes: FindNodes) -> list[Conflict]:
    """Return the conflicts that these changes introduce."""

    def find_nodes(ids: set[str]) -> dict[str, bytes]:
        changed = {id: new for id in ids & changes[NODES].keys() if (new := changes[NODES][id].new)}
        return find_old_nodes(ids - changed.keys()) | changed

    def is_open(kind: Kind, line: bytes | None) -> set[str]:
        return {
            record.conflict or record.id
            for record in visible_records(kind, line)
            if record.conflict or record.is_open_contradiction
        }

    records = (
        (kind, new)
        for kind in MEMORY_KINDS
        for old, new in changes[kind].values()
        if new and any(mark in new for mark in _MARKS) and is_open(kind, new) - is_open(kind, old)
    )
    return describe(records, find_nodes)


def _is_settled(edge: VisibleRecord) -> bool:
    return bool(edge.fields.get("metadata", {}).get("resolved"))


def _between_versions(kind: Kind, line: bytes, shown: list[VisibleRecord]) -> Conflict:
    reading = sides.read(kind, lines.decode(line))
    disputed = [name for name in reading.disputed if name != ("label",) or not _labels_follow_texts(reading)]
    names = disputed or [name for name in [("content",), ("transcript_text",)] if name in reading.sides[0].cells]
    listed = [
        _side(record.id, {".".join(name): _value(record, name) for name in names}, side.writer)
        for record, side in zip(shown, reading.sides, strict=False)
    ]
    if reading.deleter:
        listed.append(_side("", {}, reading.deleter))
    nodes = [as_result(Node, record) for record in shown if record.kind == NODES]
    return Conflict(
        id=shown[0].conflict,
        cause="edit" if reading.disputed else "deletion",
        object_type=kind,
        object_id=shown[0].id,
        label=shown[0].fields.get("label") or shown[0].fields.get("relationship") or shown[0].fields.get("role", ""),
        fields=[".".join(name) for name in disputed],
        sides=listed,
        edge=next((as_result(Edge, record) for record in shown if record.kind == EDGES), None),
        source_node=nodes[0] if nodes else None,
        target_node=nodes[1] if len(nodes) > 1 else None,
    )


def _labels_follow_texts(reading: sides.SidesOfRecord) -> bool:
    """Whether each side's label is only the start of its text, so that listing it would add nothing."""
    return ("content",) in reading.disputed and all(
        sides.follows_text(side.cells["label",], [side.cells["content",]]) for side in reading.sides
    )


def _value(record: VisibleRecord, name: tuple[str, ...]) -> Any:
    value = record.row().get(name[0])
    return value.get(name[1]) if len(name) > 1 and isinstance(value, dict) else value


def _side(id: str, values: dict[str, Any], writer: Stamp) -> ConflictSide:
    return ConflictSide(id, values, writer.by, writer.at)


def _between_nodes(edge: VisibleRecord, ends: dict[str, bytes]) -> Conflict:
    nodes = [visible_records(NODES, ends[end])[0] for end in edge.endpoints]
    metadata = edge.fields.get("metadata", {})
    field, values = "content", [node.text for node in nodes]
    if nodes[0].id == nodes[1].id and "left_value" in metadata:  # the reference's merge keeps both texts on a loop
        field, values = (
            str(metadata.get("conflict_field", field)),
            [metadata["left_value"], metadata.get("right_value")],
        )
    writers = [lines.decode(ends[node.id]).versions[-1].stamp for node in nodes]
    return Conflict(
        id=edge.id,
        cause="contradiction",
        object_type=EDGES,
        object_id=edge.id,
        label=" / ".join(dict.fromkeys(node.fields.get("label", "") for node in nodes)),
        fields=[field],
        sides=[
            ConflictSide(node.id, {field: value}, writer.by, writer.at or node.created)
            for node, value, writer in zip(nodes, values, writers, strict=True)
        ],
        edge=as_result(Edge, edge),
        source_node=as_result(Node, nodes[0]),
        target_node=as_result(Node, nodes[1]),
        resolved=_is_settled(edge),
        resolution_note=str(metadata.get("resolution_note") or ""),
        resolved_at=metadata.get("resolved_at"),
    )
