"""`--base`: turning one side's differences from a base into edits and tombstones with derived ids."""

from collections import defaultdict

from abhi import canonical
from abhi.model import sides
from abhi.model.edits import rewritten
from abhi.model.kinds import Kind
from abhi.model.record import Cell, Name, Record, Stamp, bury, succeed, unflatten


def rebase(kind: Kind, base: Record, side: Record | None, other: Record | None) -> Record | None:
    """`side` as a successor of `base`. None stands for a side that deleted the record by dropping it.

    `other` is the opposite side. It may have reached the base's values through versions that the base
    does not name, and those must be replaced too.
    """
    if side and side.known >= base.heads:
        return side
    mark = canonical.fingerprint("base", sorted(base.heads), sorted(side.heads) if side else None)
    if other and (mark in other.known or _is_stale(side, base, other)):
        return None  # the other side has taken this change already
    before = _cells(kind, base)
    replaces = {*base.known, *(side.known if side else ())}
    if other and before and _values(_cells(kind, other)) == _values(before) and len(other.versions) == 1:
        replaces |= other.known
    elif other and side:
        before |= (adopted := _equal_cells(other, before))
        replaces |= {cell.writer.id for cell in adopted.values()}

    # The id says what is replaced. `mark` is replaced as well, so that repeating this merge is recognised.
    id = (
        mark
        if replaces <= base.known | (side.known if side else set())
        else canonical.fingerprint(mark, sorted(replaces))
    )
    replaces |= {mark} - {id}
    if side is None or not side.live:
        return bury(base, Stamp(base.versions[-1].stamp.at, id, ""), replaces)
    shown = sides.read(kind, side).sides
    if len(shown) > 1:
        return side  # one version cannot hold its open conflict
    stamp = Stamp(shown[0].writer.at, id, shown[0].writer.by)
    cells = rewritten(kind, before, unflatten(shown[0].cells.items()), stamp)
    for name, own in shown[0].cells.items():  # keep the side's own cells, so that its later edits replace them
        if cells[name].writer == stamp and own.writer.id not in base.known:
            cells[name] = own
    return succeed(side, stamp, cells, replaces)


def _is_stale(side: Record | None, base: Record, other: Record) -> bool:
    """Whether `other` descends from `side` without ever having met the base."""
    return side is not None and side.heads <= other.replaced and not base.heads <= other.known


def _cells(kind: Kind, record: Record) -> dict[Name, Cell]:
    shown = sides.read(kind, record).sides
    return dict(shown[0].cells) if shown else {}


def _values(cells: dict[Name, Cell]) -> dict[Name, bytes]:
    return {name: cell.value for name, cell in cells.items() if name != ("updated_at",)}


def _equal_cells(other: Record, before: dict[Name, Cell]) -> dict[Name, Cell]:
    """The cells of `other` that say what the base says, by earlier writers that wrote nothing else there."""
    by_writer: dict[str, dict[Name, Cell]] = defaultdict(dict)
    for version in other.live:
        for name, cell in version.cells:
            by_writer[cell.writer.id][name] = cell
    base_values = _values(before).items()
    return {
        name: cell
        for writer, cells in by_writer.items()
        if writer not in other.heads and _values(cells).items() <= base_values
        for name, cell in cells.items()
        if name in before
    }
