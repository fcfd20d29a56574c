"""Resolving a record's versions into sides: one if the versions can be combined, several if they conflict."""

from collections.abc import Iterable

from msgspec import Struct

from abhi import canonical, times
from abhi.model import quote_versions, review
from abhi.model.kinds import EDGES, MEMORY_KINDS, Kind
from abhi.model.record import Cell, Name, Record, Stamp, visible_cells

# Bookkeeping keys. Two different values are not a conflict: the later write is shown.
_BOOKKEEPING: set[Name] = {
    ("metadata", key)
    for key in ("superseded_at", "superseded_by", "superseded_relationship", "resolved_at", "resolution_note")
}
_PRIVATE = ("private",)
_RESOLVED, _WINNER = ("metadata", "resolved"), ("metadata", "winner")
_LABEL, _CONTENT, _SUPERSEDED_AT = ("label",), ("content",), ("metadata", "superseded_at")


class Side(Struct, frozen=True):
    """One complete reading of a record: the cells that all versions agree on, plus one value for each disputed cell."""

    id: str  # the record's own for the first side, derived for the others
    writer: Stamp  # who wrote what sets this side apart
    cells: dict[Name, Cell]


class SidesOfRecord(Struct, frozen=True):
    """The sides of a record, and the cells on which they disagree."""

    sides: list[Side]  # none: deleted; several: a conflict
    disputed: list[Name]
    deleter: Stamp | None  # set when one machine deleted what another edited


def read(kind: Kind, record: Record) -> SidesOfRecord:
    """Resolve a record's versions into its sides."""
    live = record.live
    if not live:
        return SidesOfRecord([], [], None)
    if len(record.versions) == 1:  # nearly every record
        return SidesOfRecord([Side(record.id, live[0].stamp, dict(live[0].cells))], [], None)
    agreed: dict[Name, Cell] = {}
    disputed: dict[Name, list[Cell]] = {}
    seen = visible_cells(record)
    for name, cells in seen.items():
        if name == _LABEL:  # a label that somebody chose beats one that only followed the text
            cells = [cell for cell in cells if not follows_text(cell, seen.get(_CONTENT, []))] or cells
        if len({cell.value for cell in cells}) == 1:
            agreed[name] = cells[0]
        elif settled := _settle(kind, name, cells, seen):
            agreed[name] = settled
        else:
            disputed[name] = cells
    for version in record.versions:  # an edit that revives a private record must not let it out
        if version.deleted and (mark := dict(version.cells).get(_PRIVATE)) and mark.value == b"true":
            agreed[_PRIVATE] = mark
    if kind == EDGES and _WINNER in disputed:  # opposite resolutions: the contradiction is open again
        del disputed[_WINNER]
        agreed.pop(_RESOLVED, None)

    sides: list[Side] = []
    shown: set[tuple[Name, bytes]] = set()
    for version in live:
        own = {name: cell for name, cell in version.cells if cell in disputed.get(name, ())}
        distinct = {name: cell for name, cell in own.items() if (name, cell.value) not in shown}
        if distinct:
            choice = {name: cells[0] for name, cells in disputed.items()} | own
            shown.update((name, cell.value) for name, cell in choice.items())
            heads = quote_versions.bare_heads(record)
            id = canonical.derived_id("side", record.id, heads, len(sides)) if sides else record.id
            sides.append(Side(id, max(cell.writer for cell in distinct.values()), agreed | choice))
    deleters = [version.stamp for version in record.versions if version.deleted and kind in MEMORY_KINDS]
    return SidesOfRecord(
        sides or [Side(record.id, live[-1].stamp, agreed)], list(disputed), max(deleters, default=None)
    )


def follows_text(label: Cell, contents: Iterable[Cell]) -> bool:
    """Whether a label is only the first line of the text that was written with it, whole or cut short."""
    for content in contents:
        if content.writer == label.writer:
            return is_cut_from(str(canonical.decode(label.value)), str(canonical.decode(content.value)))
    return False


def is_cut_from(label: str, text: str) -> bool:
    """Whether the label is the text's first line, whole or shortened with an ellipsis."""
    line = " ".join(text.strip().partition("\n")[0].split())
    return line == label or (label.endswith("…") and line.startswith(label[:-1]))


def _settle(kind: Kind, name: Name, cells: list[Cell], seen: dict[Name, list[Cell]]) -> Cell | None:
    """Pick one of several values for a field in which differences are not a conflict. None if they are."""
    if name == ("updated_at",):
        return max(cells, key=moment)
    if name == ("valid_to",):
        # Ends that only record a superseding never conflict. "Still valid" sorts first, then the earliest end.
        superseders = {cell.writer for cell in seen.get(_SUPERSEDED_AT, ())}
        if all(cell.value == b"null" or cell.writer in superseders for cell in cells):
            return min(cells, key=moment)
    if name == _PRIVATE:
        return max(cells, key=lambda cell: cell.value == b"true")
    if name == (review.FIELD,):
        return min(cells, key=lambda cell: cell.value == b"true")
    return cells[-1] if name in _BOOKKEEPING or kind not in MEMORY_KINDS else None


def moment(cell: Cell) -> str:
    """Return the time that a cell holds as its value, in a form that sorts."""
    return times.sortable(str(canonical.decode(cell.value) or ""))
