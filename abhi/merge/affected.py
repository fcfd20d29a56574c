"""Fast path for merging a small snapshot into a large one: merge only the part that the small one can affect."""

from collections.abc import Sequence

from abhi import limits
from abhi.merge import derived_edges
from abhi.model import line as lines
from abhi.model import stand_in
from abhi.model.kinds import EDGES, KINDS, MEMORY_KINDS, NODES, Kind
from abhi.model.visible import visible_records
from abhi.snapshot import patch
from abhi.snapshot.index import RecordIndex, ScanningIndex
from abhi.snapshot.snapshot import Snapshot

_LEAST_SURPLUS = limits.MIB

Lines = dict[Kind, dict[str, bytes]]


def affected_part(whole: Snapshot, others: Sequence[Snapshot], index: RecordIndex | None = None) -> Snapshot:
    """Return a subset of `whole` whose merge with `others` makes the same changes as a merge of all of it.

    That is `whole` itself unless it is much the largest.
    """
    if not _is_much_larger(whole.size, max(other.size for other in others)):
        return whole
    index = index or ScanningIndex(whole)
    near: Lines = {}
    new: Lines = {}
    for kind in KINDS:
        theirs = {lines.key(line).id: line for other in others for line in other.lines(kind)}
        near[kind] = index.lines(kind, theirs)
        new[kind] = {id: line for id, line in theirs.items() if id not in near[kind]}
    _add_stand_ins_and_originals(near, new, index)
    _add_same_topics(near, new, index, whole.name)
    fresh: dict[str, bytes] = {}
    tree = {kind: patch.build(kind, near.pop(kind).values(), fresh, whole.name) for kind in KINDS}
    return Snapshot(tree, fresh=fresh, vectors=whole.vectors, name=whole.name)


def _is_much_larger(size: int, than: int) -> bool:
    return size - than >= max(than // 2, _LEAST_SURPLUS)


def _add_stand_ins_and_originals(near: Lines, new: Lines, index: RecordIndex) -> None:
    """Add the stand-in or original of each new record, and the edges that decide whether a stand-in stays."""
    for kind in MEMORY_KINDS:
        counterparts = {stand_in.id_for(id): id for id in new[kind]}
        counterparts |= {original: id for id, line in new[kind].items() if (original := stand_in.original_of(line))}
        near[kind] |= (held := index.lines(kind, counterparts))
        if kind == NODES:
            near[EDGES] |= index.edge_lines_at([*held, *map(counterparts.__getitem__, held)])


def _add_same_topics(near: Lines, new: Lines, index: RecordIndex, name: str) -> None:
    """Add the nodes and edges that `derived_edges` could connect to the new nodes."""
    topics = derived_edges.topics(list(new[NODES].values()), list(new[EDGES].values()))
    updates = index.edge_lines_at(topic.about for topic in topics if topic.kind == "updates")
    near[EDGES] |= updates
    near[NODES] |= index.lines(
        NODES, (end for line in updates.values() for edge in visible_records(EDGES, line) for end in edge.endpoints)
    )
    for run in index.node_runs({topic.project for topic in topics if topic.kind != "updates"}):
        near[NODES] |= derived_edges.on_topics(topics, run, name)
