"""export_graphml: nodes and edges for Neo4j and Gephi."""

from msgspec import Struct
from msgspec.structs import replace

from abhi.exchange import graphml
from abhi.model.kinds import EDGES, NODES
from abhi.snapshot import tree as trees
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Summary
from abhi.snapshot.survey import survey
from abhi.verbs import plain_exports
from abhi.verbs.clearance import Proposal
from abhi.verbs.export import Export, HeldBack
from abhi.verbs.visible_records import visible
from abhi.verbs.workspace import Workspace


class GraphWritten(Struct, frozen=True):
    output_path: str
    node_count: int
    edge_count: int
    projects: list[str]
    held_back: HeldBack


def export_graphml(workspace: Workspace, export: Export) -> GraphWritten:
    """Write the nodes and edges of the export's view. Turns, evidence and metadata stay out."""
    plain_exports.require_plain(export, "GraphML")
    path = plain_exports.path_of(export)
    if path:
        plain_exports.check_replaceable(workspace, export, path, graphml.OPENING, "a GraphML file of Waggle's")
    cleared = plain_exports.cleared_for(workspace, export, _nodes_and_edges)
    place = plain_exports.write(workspace, export, path, cleared, lambda it: graphml.document(visible(it.snapshot)))
    held = cleared.detail
    return GraphWritten(place, held.node_count, held.edge_count, list(held.projects), cleared.held_back)


def _nodes_and_edges(snapshot: Snapshot) -> tuple[Proposal[Summary], list[str]]:
    graph = replace(snapshot, tree=trees.empty() | {kind: snapshot.tree[kind] for kind in (NODES, EDGES)})
    held = survey(graph).summary
    return Proposal(graph, held), list(held.projects)
