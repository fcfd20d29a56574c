"""What differs between two snapshots, as their readers see them."""

from typing import Any, Literal

from msgspec import Struct

from abhi import canonical
from abhi.model.face import Face, faces
from abhi.model.kinds import EDGES, KINDS, NODES, Kind
from abhi.snapshot import changes
from abhi.snapshot.changes import Changes
from abhi.snapshot.index import Index, Scan
from abhi.snapshot.snapshot import Snapshot

Faces = dict[tuple[Kind, str], Face]


class Delta(Struct, frozen=True, gc=False):
    field: str
    old_value: Any
    new_value: Any


class Difference(Struct, frozen=True, gc=False):
    old: Face | None
    new: Face | None

    @property
    def face(self) -> Face:
        face = self.new or self.old
        assert face
        return face

    @property
    def classification(self) -> Literal["added", "removed", "modified"]:
        return "modified" if self.old and self.new else "added" if self.new else "removed"

    @property
    def deltas(self) -> list[Delta]:
        """The fields that differ. An added or removed record has one for each field that is set."""
        if not (self.old and self.new):
            fields = self.face.fields.items()
            return [Delta(name, None, value) if self.new else Delta(name, value, None) for name, value in fields]
        old, new = (face.row() | {"conflict": face.conflict or None} for face in (self.old, self.new))
        names = (name for name in old | new if name != "updated_at")
        found = (Delta(name, old.get(name), new.get(name)) for name in names)
        return [delta for delta in found if canonical.encode(delta.old_value) != canonical.encode(delta.new_value)]


class Diff(Struct, frozen=True):
    differences: dict[Kind, list[Difference]]  # oldest record first
    labels: dict[str, str]  # of the nodes that differ, and of those at the ends of edges that do

    def ids(self, kind: Kind, classification: str) -> list[str]:
        return [found.face.id for found in self.differences[kind] if found.classification == classification]


def diff(old: Snapshot, new: Snapshot, index: Index | None = None) -> Diff:
    """`index` may be of either snapshot."""
    index = index or Scan(new)
    found = changes.between(old, new)
    before, after = faces_of(found)
    # Unchanged edges differ too if one side hides them, because it holds a tombstone for an end.
    flipped = (
        id for id, both in found[NODES].items() if all(both) and ((NODES, id) in before) != ((NODES, id) in after)
    )
    for id, line in index.edge_lines_at(flipped).items():
        for edge in faces(EDGES, line) if id not in found[EDGES] else ():
            before[EDGES, edge.id] = after[EDGES, edge.id] = edge

    # An edge is hidden while either end is deleted, so look at the ends that did not change too.
    ends = {end for side in (before, after) for face in side.values() if face.kind == EDGES for end in face.ends}
    unchanged = {
        id: faces(NODES, line) for id, line in index.lines(NODES, _unknown(ends, found, before, after)).items()
    }
    for side in (before, after):
        dead = {id for id, shown in unchanged.items() if not shown} | {
            id for id in found[NODES] if (NODES, id) not in side
        }
        for key in [key for key, face in side.items() if face.kind == EDGES and not dead.isdisjoint(face.ends)]:
            del side[key]

    nodes = [*(shown[0] for shown in unchanged.values() if shown), *before.values(), *after.values()]
    labels = {face.id: face.fields.get("label", "") for face in nodes if face.kind == NODES}
    return Diff(compare(before, after), labels)


def faces_of(found: Changes) -> tuple[Faces, Faces]:
    """What readers see of the changed records, before and after."""
    before: Faces = {}
    after: Faces = {}
    for kind, by_id in found.items():
        for old, new in by_id.values():
            before.update(((face.kind, face.id), face) for face in faces(kind, old))
            after.update(((face.kind, face.id), face) for face in faces(kind, new))
    return before, after


def compare(before: Faces, after: Faces) -> dict[Kind, list[Difference]]:
    differences: dict[Kind, list[Difference]] = {kind: [] for kind in KINDS}
    for key, face in sorted((before | after).items(), key=lambda item: (item[1].created, item[1].id)):
        difference = Difference(before.get(key), after.get(key))
        if not (difference.old and difference.new) or difference.deltas:
            differences[face.kind].append(difference)
    return differences


def _unknown(ends: set[str], found: Changes, before: Faces, after: Faces) -> set[str]:
    return {id for id in ends if id not in found[NODES] and (NODES, id) not in before and (NODES, id) not in after}
