"""Restoring records to another state by making new edits. Unlike a reset, these sync to other machines."""

from collections.abc import Callable, Iterable

from abhi import canonical
from abhi.merge.coverage import Coverage
from abhi.model import edits
from abhi.model import line as lines
from abhi.model.kinds import KINDS, NODES, Kind
from abhi.model.record import Stamp, tombstone, union
from abhi.model.visible import VisibleRecord, visible_records
from abhi.snapshot.changes import Change, Changes, no_changes

FindLines = Callable[[Kind, Iterable[str]], dict[str, bytes]]


def overlay(wanted: Changes, scope: Coverage, stamp: Callable[[], Stamp], find: FindLines) -> Changes:
    """Return the edits that give each record in `wanted` the content of its `new` line. `old` is its current line."""
    dead = {id for id, change in wanted[NODES].items() if not visible_records(NODES, change.new)}
    wanted = _with_conflicts_split(wanted, find)
    made = no_changes()
    for kind in KINDS:
        for id, (ours, theirs) in wanted[kind].items():
            line: bytes | None
            if ours and theirs is None:
                deleted = scope.implies_deletion(kind, ours, dead)
                line = lines.encode(tombstone(lines.decode(ours), stamp())) if deleted else ours
            else:
                line = _reading_as(kind, ours, theirs, scope, stamp) if ours and theirs else theirs
            if line != ours:
                made[kind][id] = Change(ours, line)
    return made


def _with_conflicts_split(wanted: Changes, find: FindLines) -> Changes:
    """Split into separate records any wanted conflict that we have moved past: one version cannot hold two sides."""
    result = {kind: dict(by_id) for kind, by_id in wanted.items()}
    for kind, by_id in wanted.items():
        for ours, theirs in by_id.values():
            if ours and theirs and len(visible_records(kind, theirs)) > 1 and not _follows(ours, theirs):
                for piece_kind, id, line in edits.split(kind, theirs):
                    result[piece_kind][id] = Change(find(piece_kind, [id]).get(id), line)
    return result


def _reading_as(kind: Kind, ours: bytes, theirs: bytes, scope: Coverage, stamp: Callable[[], Stamp]) -> bytes:
    """Return our line, edited so that it shows what theirs does."""
    before, after = visible_records(kind, ours), visible_records(kind, theirs)
    if not scope.private and any(visible.fields.get("private") for visible in before):
        return ours  # a file knows nothing of a node that was made private since
    if _follows(ours, theirs):
        return theirs
    if appearance(before) == appearance(after) and not any(visible.conflict for visible in before):
        return ours
    record = lines.decode(ours)
    if not after:
        return lines.encode(tombstone(record, stamp()))
    private = {"private": True} if any(visible.fields.get("private") for visible in before) else {}
    return lines.encode(edits.rewrite(kind, record, after[0].fields | private, stamp()))


def _follows(ours: bytes, theirs: bytes) -> bool:
    """Whether their line has or replaces every version of ours."""
    later = lines.decode(theirs)
    return union(lines.decode(ours), later) == later


def appearance(shown: list[VisibleRecord]) -> bytes:
    """What readers see of a record, apart from when it was last edited."""
    return canonical.encode([(record.id, record.fields | {"updated_at": None}) for record in shown])
