"""What differs between two snapshots, as their readers see them."""

from typing import Any, Literal

from msgspec import Struct

from abhi import canonical
from abhi.model.kinds import EDGES, KINDS, NODES, Kind
from abhi.model.visible import VisibleRecord, visible_records
from abhi.snapshot import changes
from abhi.snapshot.changes import Changes
from abhi.snapshot.index import RecordIndex, ScanningIndex
from abhi.snapshot.snapshot import Snapshot

VisibleById = dict[tuple[Kind, str], VisibleRecord]


class Delta(Struct, frozen=True, gc=False):
    """One field's old and new value."""

    field: str
    old_value: Any
    new_value: Any


class Difference(Struct, frozen=True, gc=False):
    """One visible record that was added, removed or modified."""

    old: VisibleRecord | None
    new: VisibleRecord | None

    @property
    def face(self) -> VisibleRecord:
        record = self.new or self.old
        assert record
        return record

    @property
    def classification(self) -> Literal["added", "removed", "modified"]:
        return "modified" if self.old and self.new else "added" if self.new else "removed"

    @property
    def deltas(self) -> list[Delta]:
        """The fields that differ. An added or removed record has one for each field that is set."""
        if not (self.old and self.new):
            fields = self.face.fields.items()
            return [Delta(name, None, value) if self.new else Delta(name, value, None) for name, value in fields]
        old, new = (record.row() | {"conflict": record.conflict or None} for record in (self.old, self.new))
        names = (name for name in old | new if name != "updated_at")
        found = (Delta(name, old.get(name), new.get(name)) for name in names)
        return [delta for delta in found if canonical.encode(delta.old_value) != canonical.encode(delta.new_value)]


class Diff(Struct, frozen=True):
    """The records that differ between two snapshots."""

    differences: dict[Kind, list[Difference]]  # oldest record first
    labels: dict[str, str]  # of the nodes that differ, and of those at the ends of edges that do

    def ids(self, kind: Kind, classification: str) -> list[str]:
        return [found.face.id for found in self.differences[kind] if found.classification == classification]


def diff(old: Snapshot, new: Snapshot, index: RecordIndex | None = None) -> Diff:
    """Compare what readers see of two snapshots. `index` speeds up lookups, and may index either one."""
    index = index or ScanningIndex(new)
    found = changes.between(old, new)
    before, after = visible_records_of(found)
    # Unchanged edges differ too if one side hides them, because it holds a tombstone for an end.
    flipped = (
        id for id, both in found[NODES].items() if all(both) and ((NODES, id) in before) != ((NODES, id) in after)
    )
    for id, line in index.edge_lines_at(flipped).items():
        for edge in visible_records(EDGES, line) if id not in found[EDGES] else ():
            before[EDGES, edge.id] = after[EDGES, edge.id] = edge

    # An edge is hidden while either end is deleted, so look at the ends that did not change too.
    ends = {
        end for side in (before, after) for record in side.values() if record.kind == EDGES for end in record.endpoints
    }
    unchanged = {
        id: visible_records(NODES, line)
        for id, line in index.lines(NODES, _unknown(ends, found, before, after)).items()
    }
    for side in (before, after):
        dead = {id for id, shown in unchanged.items() if not shown} | {
            id for id in found[NODES] if (NODES, id) not in side
        }
        for key in [
            key for key, record in side.items() if record.kind == EDGES and not dead.isdisjoint(record.endpoints)
        ]:
            del side[key]

    nodes = [*(shown[0] for shown in unchanged.values() if shown), *before.values(), *after.values()]
    labels = {record.id: record.fields.get("label", "") for record in nodes if record.kind == NODES}
    return Diff(compare(before, after), labels)


def visible_records_of(found: Changes) -> tuple[VisibleById, VisibleById]:
    """What readers see of the changed records, before and after."""
    before: VisibleById = {}
    after: VisibleById = {}
    for kind, by_id in found.items():
        for old, new in by_id.values():
            before.update(((record.kind, record.id), record) for record in visible_records(kind, old))
            after.update(((record.kind, record.id), record) for record in visible_records(kind, new))
    return before, after


def compare(before: VisibleById, after: VisibleById) -> dict[Kind, list[Difference]]:
    """Return the differences between two sets of visible records, by kind and oldest first."""
    differences: dict[Kind, list[Difference]] = {kind: [] for kind in KINDS}
    for key, record in sorted((before | after).items(), key=lambda item: (item[1].created, item[1].id)):
        difference = Difference(before.get(key), after.get(key))
        if not (difference.old and difference.new) or difference.deltas:
            differences[record.kind].append(difference)
    return differences


def _unknown(ends: set[str], found: Changes, before: VisibleById, after: VisibleById) -> set[str]:
    return {id for id in ends if id not in found[NODES] and (NODES, id) not in before and (NODES, id) not in after}
