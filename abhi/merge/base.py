"""`--base`: turning one side's differences from a base into edits and tombstones with derived ids."""

from abhi import canonical
from abhi.model import line as lines
from abhi.model import sides
from abhi.model.edits import rewritten
from abhi.model.kinds import Kind
from abhi.model.record import Cell, Name, Record, Stamp, supersede, tombstone, unflatten, visible_cells

Cells = dict[Name, Cell]
_UPDATED = ("updated_at",)


def rebase(kind: Kind, base: Record, side: Record | None, other: Record | None) -> Record | None:
    """Rewrite `side` so that it descends from `base`. `side` is None if that side deleted the record by omitting it.

    `other` is the opposite side. It may hold the base's values under versions that the base does not name,
    as in a chain of bases, and those must be replaced too.
    """
    if side and side.known >= base.heads:
        return side
    mark = canonical.fingerprint("base", sorted(base.heads), sorted(side.heads) if side else None)
    if other and (mark in other.known or _is_stale(side, base, other)):
        return None  # the other side has taken this change already
    shown = sides.read(kind, side).sides if side else []
    if len(shown) > 1:
        return side  # one version cannot hold its open conflict
    before = next((found.cells for found in sides.read(kind, base).sides), {})
    unchanged, other_unchanged = (_reads_as(kind, record, before) for record in (side, other))
    other_stays = other and (other.known >= base.heads or len(sides.read(kind, other).sides) > 1)
    if unchanged and not other_stays:
        return side  # whatever the other side did will replace it

    known = base.known | (side.known if side else set())
    if side is None or not shown or (unchanged and other and not other.live):
        replaces = known | (other.known if other and (unchanged or other_unchanged) else set())
        id = mark if replaces == known else canonical.fingerprint(mark, sorted(replaces))
        return tombstone(base, Stamp(base.versions[-1].stamp.at, id, ""), replaces | ({mark} - {id}))

    stamp = Stamp(shown[0].writer.at, mark, shown[0].writer.by)
    cells = rewritten(kind, before, unflatten(shown[0].cells.items()), stamp)
    for name, own in shown[0].cells.items():  # keep the side's own cells, so that its later edits replace them
        if cells[name].writer == stamp and own.writer.id not in base.known:
            cells[name] = own
    if other and other.live and (other_stays or other_unchanged):
        joined, replaced = _onto(kind, other, before, cells)
        if joined != cells or not replaced <= known:
            # One id must mean one version. `mark` is replaced, so that repeating this merge is recognised.
            writers = sorted((name, cell.writer.id) for name, cell in joined.items())
            id = canonical.fingerprint(mark, sorted(known | replaced), writers)
            return supersede(side, Stamp(stamp.at, id, stamp.by), joined, {mark, *known, *replaced})
    return supersede(side, stamp, cells, known)


def _onto(kind: Kind, other: Record, before: Cells, after: Cells) -> tuple[Cells, set[str]]:
    """Apply the change from `before` to `after` to the cells of `other`.

    Return the new cells, and the ids of the versions that they can safely replace.
    """
    seen = visible_cells(other)
    changed = {name for name in before | after if before.get(name) != after.get(name)}
    joined = {name: after[name] for name in changed & after.keys()}
    for name in seen.keys() - changed:
        joined[name] = next((cell for cell in seen[name] if _holds(before, name, cell)), seen[name][0])
    if times := [*seen.pop(_UPDATED, ()), *([after[_UPDATED]] if _UPDATED in after else ())]:
        joined[_UPDATED] = max(times, key=sides.moment)
    rivals = {
        cell.writer.id
        for name, cells in seen.items()
        for cell in cells
        if not (_holds(joined, name, cell) or _holds(before, name, cell))
    }
    if not rivals and not sides.read(kind, other).deleter:
        return joined, other.known
    outdated = {cell.writer.id for name in changed for cell in seen.get(name, ()) if _holds(before, name, cell)}
    return joined, outdated - rivals - other.heads


def _holds(cells: Cells, name: Name, cell: Cell) -> bool:
    return name in cells and cells[name].value == cell.value


def _is_stale(side: Record | None, base: Record, other: Record) -> bool:
    """Whether `other` already replaces `side`, and does not descend from the base."""
    return side is not None and side.heads <= other.replaced and not base.heads <= other.known


def _reads_as(kind: Kind, record: Record | None, cells: Cells) -> bool:
    """Whether the record shows these values and no conflict."""
    reading = record and sides.read(kind, record)
    if not reading or len(reading.sides) != 1 or reading.deleter:
        return False
    return _values(kind, reading.sides[0].cells) == _values(kind, cells)


def _values(kind: Kind, cells: Cells) -> bytes:
    return canonical.encode(lines.sparse(kind, unflatten(cells.items())) | {"updated_at": None})
