"""The reference's vault gives no edge its id, so its database or backup brings each edge a second time."""

from abhi import canonical
from abhi.model import line as lines
from abhi.model.kinds import EDGES
from abhi.model.record import new_stamp, tombstone
from abhi.model.visible import visible_records
from abhi.snapshot.changes import Change, Changes
from abhi.store.protocol import Graph

_BARE = {"source_id", "target_id", "relationship"}


def without_repeated_links(graph: Graph, found: Changes, author: str) -> Changes:
    """The changes of a pull, and a tombstone for each bare edge of a note's link that an arriving edge repeats."""
    arriving = (edge for old, new in found[EDGES].values() if not old for edge in visible_records(EDGES, new))
    links = {canonical.derived_id("link", edge.row()["relationship"], *edge.endpoints) for edge in arriving}
    buried = {
        id: Change(line, lines.encode(tombstone(lines.decode(line), new_stamp(author))))
        for id, line in graph.lines(EDGES, links - found[EDGES].keys()).items()
        if [edge.fields.keys() <= _BARE for edge in visible_records(EDGES, line)] == [True]
    }
    return found | {EDGES: found[EDGES] | buried}
