"""Finding nodes by text, and one node's neighbours and history."""

from itertools import islice

from msgspec import Struct

from abhi.diff import Delta
from abhi.grep import compile_pattern, grep
from abhi.model.graph import Node, as_result
from abhi.model.kinds import NODES
from abhi.snapshot.summary import Commit
from abhi.store.studio_queries import DrawnNode, studio_queries_for
from abhi.studio.optimistic_lock import version
from abhi.verbs.history.blame import blame
from abhi.verbs.history.log import log
from abhi.workspace.draft import lookup
from abhi.workspace.with_notes import WithNotes, everything_seen, seeing_notes, with_notes
from abhi.workspace.workspace import Workspace

_MOST_FOUND, _MOST_NEIGHBOURS, _MOST_COMMITS = 50, 200, 20


class Neighbour(Struct, frozen=True):
    node: DrawnNode
    relationship: str
    outgoing: bool
    edge_id: str
    version: str  # of the edge


class Inspected(Struct, frozen=True):
    """A node with its neighbours, for the inspector."""

    node: Node
    version: str
    neighbours: list[Neighbour]
    edge_count: int


class HistoryStep(Struct, frozen=True):
    commit: Commit
    classification: str
    deltas: list[Delta]


class NodePast(Struct, frozen=True):
    author: str  # of the latest field, whether or not that is committed
    time: str
    uncommitted: bool
    steps: list[HistoryStep]  # the latest first


@with_notes
def find_nodes(workspace: Workspace, text: str, project: str | None) -> list[DrawnNode]:
    """The first nodes whose label, content or tags hold the text, in any letter case."""
    pattern = compile_pattern(text, ignore_case=True, fixed=True)
    found: dict[str, None] = {}
    with workspace.store.reading():
        for hit in grep(everything_seen(workspace), pattern):
            if hit.kind != NODES or len(found) == _MOST_FOUND:
                break
            if project in (None, hit.project):
                found[hit.id] = None
        drawn_nodes = studio_queries_for(workspace.store).nodes(found)
    return sorted(drawn_nodes, key=lambda drawn: (text.casefold() not in drawn.label.casefold(), drawn.label))


@with_notes
def inspect(workspace: Workspace, node_id: str) -> Inspected:
    """Return a node with its neighbours, and the versions that an edit of them must quote."""
    store = workspace.store
    with store.reading():
        node = lookup(store.graph, node_id, NODES)
        edges = store.graph.edges_at([node.id])
        others = [(edge, edge.endpoints[edge.endpoints[0] == node.id]) for edge in islice(edges, _MOST_NEIGHBOURS)]
        drawn_nodes = {drawn.id: drawn for drawn in studio_queries_for(store).nodes(other for _, other in others)}
    neighbours = [
        Neighbour(drawn_nodes[other], edge.row()["relationship"], edge.endpoints[0] == node.id, edge.id, version(edge))
        for edge, other in others
    ]
    return Inspected(as_result(Node, node), version(node), neighbours, len(edges))


def past(workspace: Workspace, node_id: str) -> NodePast:
    """Return who last changed a node, and the commits that changed it."""
    latest = max(blame(workspace, node_id), key=lambda written: written.time)
    seen = seeing_notes(workspace)
    if isinstance(seen, WithNotes) and seen.mount.cache.graph.lines(NODES, [latest.node_id]):
        return NodePast(latest.author, latest.time, latest.commit_id is None, [])  # its history is git's
    steps = [
        HistoryStep(entry.commit, change.classification, change.deltas if change.classification == "modified" else [])
        for entry in log(workspace, node_id=node_id, limit=_MOST_COMMITS, patches=True)
        if entry.patch
        for change in entry.patch.differences[NODES][:1]
    ]
    return NodePast(latest.author, latest.time, latest.commit_id is None, steps)
