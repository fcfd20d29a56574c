"""The merge of two snapshots, as the changes that it makes to each."""

from msgspec import Struct

from abhi.merge import derived_edges, stand_ins
from abhi.merge.base import rebase
from abhi.merge.coverage import Coverage
from abhi.merge.strategy import Strategy, settle
from abhi.model import line as lines
from abhi.model import stand_in
from abhi.model.kinds import EDGES, KINDS, NODES, Kind
from abhi.model.record import Record, union
from abhi.model.visible import visible_records
from abhi.snapshot import changes
from abhi.snapshot.changes import Change, Changes
from abhi.snapshot.snapshot import Snapshot


class Base(Struct, frozen=True):
    """A common ancestor, as each side's changes from it."""

    left: Changes
    right: Changes
    left_coverage: Coverage
    right_coverage: Coverage


class RecordMerge(Struct, gc=False):
    """One record's lines, wherever the inputs differ."""

    left: bytes | None
    right: bytes | None
    base: bytes | None = None
    merged: bytes | None = None


RecordMerges = dict[Kind, dict[str, RecordMerge]]


class Outcome(Struct, frozen=True):
    """The result of a merge: the input and merged lines of each record that differed."""

    entries: RecordMerges

    def changes_to_left(self) -> Changes:
        return {
            kind: {id: Change(entry.left, entry.merged) for id, entry in by_id.items() if entry.left != entry.merged}
            for kind, by_id in self.entries.items()
        }


def merge(left: Snapshot, right: Snapshot, base: Base | None = None, strategy: Strategy = "contradict") -> Outcome:
    """Merge two snapshots. With a base, a record that one side dropped counts as deleted."""
    entries = _three_way(base) if base else _two_way(changes.between(left, right))
    inherited = [(id, entry) for id, entry in entries[NODES].items() if entry.base]
    dead_left = {id for id, entry in inherited if not visible_records(NODES, entry.left)}
    dead_right = {id for id, entry in inherited if not visible_records(NODES, entry.right)}
    for kind in KINDS:
        for entry in entries[kind].values():
            if base and entry.base:
                ours = _contribution(kind, entry.base, entry.left, entry.right, base.left_coverage, dead_left)
                theirs = _contribution(kind, entry.base, entry.right, entry.left, base.right_coverage, dead_right)
            else:
                ours, theirs = entry.left, entry.right
            entry.merged = _join(kind, ours, theirs, strategy) or _join(kind, entry.left, entry.right, strategy)
    _skip_stand_ins(entries)
    _add_derived_edges(entries)
    return Outcome(entries)


def _two_way(found: Changes) -> RecordMerges:
    return {kind: {id: RecordMerge(*change) for id, change in by_id.items()} for kind, by_id in found.items()}


def _three_way(base: Base) -> RecordMerges:
    entries: RecordMerges = {}
    for kind in KINDS:
        entries[kind] = {id: RecordMerge(new, old, old) for id, (old, new) in base.left[kind].items()}
        for id, (old, new) in base.right[kind].items():
            entries[kind].setdefault(id, RecordMerge(old, old, old)).right = new
    return entries


def _contribution(
    kind: Kind, base: bytes, own: bytes | None, other: bytes | None, scope: Coverage, dead_nodes: set[str]
) -> bytes | None:
    """Return one side's line, with its difference from the base expressed as an edit or a tombstone."""
    if own is None:
        if stand_in.original_of(base) or not scope.implies_deletion(kind, base, dead_nodes):
            return None
    elif own == base or lines.supersedes(own, base):
        return own
    ancestor = lines.decode(base)
    rebased = rebase(kind, ancestor, _record(own), ancestor if other == base else _record(other))
    return lines.encode(rebased) if rebased else None


def _record(line: bytes | None) -> Record | None:
    return lines.decode(line) if line else None


def _join(kind: Kind, left: bytes | None, right: bytes | None, strategy: Strategy) -> bytes | None:
    if left is None or right is None or left == right:
        return left or right
    for later, earlier in ((left, right), (right, left)):
        if lines.supersedes(later, earlier):
            return later
    ours, theirs = lines.decode(left), lines.decode(right)
    merged = union(ours, theirs)
    if strategy != "contradict":
        merged = settle(kind, merged, ours, theirs, strategy)
    return lines.encode(merged)


def _skip_stand_ins(entries: RecordMerges) -> None:
    """Drop from the result each stand-in whose original is in it."""

    def has_original(kind: Kind, id: str) -> bool:
        """Whether the original replaces its stand-in.

        Not if one side has both: an earlier merge had reason to keep it.
        """
        original, copy = entries[kind].get(id), entries[kind][stand_in.id_for(id)]
        return bool(
            original and original.merged and not (original.left and copy.left) and not (original.right and copy.right)
        )

    merged = {kind: {id: entry.merged for id, entry in by_id.items()} for kind, by_id in entries.items()}
    for kind, ids in stand_ins.superfluous(merged, has_original).items():
        for id in ids:
            entries[kind][id].merged = None


def _add_derived_edges(entries: RecordMerges) -> None:
    def alone(kind: Kind, *, left: bool) -> list[bytes]:
        new = (entry for entry in entries[kind].values() if not entry.base)
        return [entry.merged for entry in new if entry.merged and not (entry.right if left else entry.left)]

    ours, theirs = ((alone(NODES, left=left), alone(EDGES, left=left)) for left in (True, False))
    for id, line in derived_edges.derived_edges(ours, theirs).items():
        entries[EDGES].setdefault(id, RecordMerge(None, None, merged=line))
