"""Dropping the edges that a legacy vault import added, once a pull brings the same edges with their real ids.

A vault of waggle-mcp 0.0.1 gives its edges no ids, so its database or backup would add each a second time.
"""

from abhi import canonical
from abhi.model import line as lines
from abhi.model.kinds import EDGES
from abhi.model.record import new_stamp, tombstone
from abhi.model.visible import visible_records
from abhi.snapshot.changes import Change, Changes
from abhi.store.protocol import Graph

_BARE = {"source_id", "target_id", "relationship"}


def without_repeated_edges(graph: Graph, found: Changes, author: str) -> Changes:
    """Add to a pull's changes a tombstone for each edge from a vault that an incoming edge repeats."""
    arriving = (edge for old, new in found[EDGES].values() if not old for edge in visible_records(EDGES, new))
    derived_ids = {canonical.derived_id("link", edge.row()["relationship"], *edge.endpoints) for edge in arriving}
    tombstones = {
        id: Change(line, lines.encode(tombstone(lines.decode(line), new_stamp(author))))
        for id, line in graph.lines(EDGES, derived_ids - found[EDGES].keys()).items()
        if [edge.fields.keys() <= _BARE for edge in visible_records(EDGES, line)] == [True]
    }
    return found | {EDGES: found[EDGES] | tombstones}
