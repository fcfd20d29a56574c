"""export_graphml: nodes and edges for Neo4j and Gephi."""

from msgspec import Struct
from msgspec.structs import replace

from abhi.interop import graphml
from abhi.model.kinds import EDGES, NODES
from abhi.sharing import write_text
from abhi.sharing.clearance import Proposal
from abhi.sharing.options import Export, HeldBack
from abhi.snapshot import tree as trees
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Summary
from abhi.snapshot.validate import validate
from abhi.workspace.visible_records import all_visible
from abhi.workspace.workspace import Workspace


class GraphWritten(Struct, frozen=True):
    output_path: str
    node_count: int
    edge_count: int
    projects: list[str]
    held_back: HeldBack


def export_graphml(workspace: Workspace, export: Export) -> GraphWritten:
    """Write the nodes and edges of the export's view. Turns, evidence and metadata stay out."""
    write_text.require_plain(export, "GraphML")
    path = write_text.path_of(export)
    if path:
        write_text.check_replaceable(workspace, export, path, graphml.OPENING, "a GraphML file of Waggle's")
    cleared = write_text.cleared_for(workspace, export, _nodes_and_edges)
    place = write_text.write(workspace, export, path, cleared, lambda it: graphml.document(all_visible(it.snapshot)))
    held = cleared.detail
    return GraphWritten(place, held.node_count, held.edge_count, list(held.projects), cleared.held_back)


def _nodes_and_edges(snapshot: Snapshot) -> tuple[Proposal[Summary], list[str]]:
    graph = replace(snapshot, tree=trees.empty() | {kind: snapshot.tree[kind] for kind in (NODES, EDGES)})
    held = validate(graph).summary
    return Proposal(graph, held), list(held.projects)
