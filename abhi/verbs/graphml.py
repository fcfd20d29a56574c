"""export_graphml: nodes and edges for Neo4j and Gephi."""

from msgspec import Struct

from abhi.exchange import graphml
from abhi.verbs import plain_exports
from abhi.verbs.export import Export
from abhi.verbs.workspace import Workspace


class GraphWritten(Struct, frozen=True):
    output_path: str
    node_count: int
    edge_count: int
    projects: list[str]


def export_graphml(workspace: Workspace, export: Export) -> GraphWritten:
    """Write the nodes and edges of the export's view. Turns, evidence and metadata stay out."""
    plain_exports.require_plain(export, "GraphML")
    snapshot, path = plain_exports.shared(workspace, export), plain_exports.path_of(export)
    if path:
        plain_exports.check_replaceable(workspace, export, path, graphml.OPENING, "a GraphML file of Waggle's")
    nodes, edges = plain_exports.graph_of(snapshot)
    projects = plain_exports.check(workspace, export, snapshot, [*nodes, *edges])
    place = plain_exports.write(workspace, export, path, graphml.document(nodes, edges))
    return GraphWritten(place, len(nodes), len(edges), projects)
