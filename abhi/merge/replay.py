"""Applying one change to records that may not descend from its starting point, for revert and cherry-pick.

A union would bring along all that the changed versions descend from. New edits bring the change alone, and
replace nothing but our own versions, so a later merge of the rest loses nothing.
"""

from collections.abc import Callable

from msgspec.structs import replace

from abhi import canonical
from abhi.merge.coverage import Coverage
from abhi.merge.overlay import FindLines
from abhi.model import line as lines
from abhi.model import sides
from abhi.model.edits import rewrite, rewritten
from abhi.model.kinds import NODES, Kind
from abhi.model.record import Cell, Name, Record, Stamp, Values, flatten, supersede, tombstone, unflatten, union
from abhi.model.visible import visible_records
from abhi.snapshot.changes import Change, Changes, no_changes

_UPDATED = ("updated_at",)


def descends(change: Change) -> bool:
    """Whether the new line holds or replaces every version of the old one."""
    if change.old is None or change.new is None:
        return change.old is None
    return lines.decode(change.new).known >= lines.decode(change.old).heads


def replay(found: Changes, scope: Coverage, stamp: Callable[[], Stamp], find: FindLines) -> Changes:
    """Return the edits that make the changes in `found` to our records, which `find` looks up."""
    dead = {id for id, change in found[NODES].items() if not visible_records(NODES, change.new)}
    made = no_changes()
    for kind, by_id in found.items():
        held = find(kind, by_id)
        for id, (before, after) in by_id.items():
            if before and after is None and not scope.implies_deletion(kind, before, dead):
                continue
            ours = held.get(id)
            line = after if ours is None else lines.encode(_replayed(kind, ours, Change(before, after), stamp))
            if line != ours:
                made[kind][id] = Change(ours, line)
    return made


def _replayed(kind: Kind, line: bytes, change: Change, stamp: Callable[[], Stamp]) -> Record:
    ours = lines.decode(line)
    conflicted = len(visible_records(kind, change.new)) > 1  # which no single edit can express
    if change.new and (conflicted or (descends(change) and descends(Change(change.old, line)))):
        return union(ours, lines.decode(change.new))
    before, after, now = (_values(kind, one) for one in (change.old, change.new, line))
    if after is None:
        if now is None or before is None:
            return ours
        return tombstone(ours, stamp()) if now == before else _beside(ours, tombstone(ours, stamp()))
    if now is None:  # a deletion of ours stands against an edit only if the edit changed nothing
        return ours if before == after else rewrite(kind, ours, visible_records(kind, change.new)[0].fields, stamp())
    if before is None or before == after:
        return ours
    return _edited(kind, ours, before, after, now, stamp)


def _edited(kind: Kind, ours: Record, before: Values, after: Values, now: Values, stamp: Callable[[], Stamp]) -> Record:
    changed = {name for name in before | after if before.get(name) != after.get(name) != now.get(name)}
    # A field that we have changed in another way becomes a conflict, as does any field of one that is open.
    is_open = len(sides.read(kind, ours).sides) > 1
    colliding = {name for name in changed if is_open or now.get(name) != before.get(name)}
    if changed - colliding:
        ours = _with(kind, ours, {name: after.get(name) for name in changed - colliding}, stamp())
    if contested := {name: after[name] for name in colliding if name in after}:
        return _beside(ours, _with(kind, ours, contested, stamp()))
    return ours


def _with(kind: Kind, record: Record, values: dict[Name, bytes | None] | Values, stamp: Stamp) -> Record:
    cells = sides.read(kind, record).sides[0].cells
    touched = {_UPDATED: canonical.encode(stamp.at)} if kind == NODES else {}
    wanted = {name: cell.value for name, cell in cells.items()} | values | touched
    fields = unflatten((name, Cell(stamp, value)) for name, value in sorted(wanted.items()) if value is not None)
    return supersede(record, stamp, rewritten(kind, cells, fields, stamp))


def _beside(ours: Record, successor: Record) -> Record:
    """Add the successor's version to our record without replacing ours, which makes a conflict."""
    (version,) = successor.versions
    return union(ours, Record(ours.id, ours.created, (replace(version, replaces=()),)))


def _values(kind: Kind, line: bytes | None) -> Values | None:
    shown = visible_records(kind, line)
    return {name: value for name, value in flatten(shown[0].fields).items() if name != _UPDATED} if shown else None
