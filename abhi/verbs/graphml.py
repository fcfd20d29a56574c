"""export_graphml: nodes and edges for Neo4j and Gephi."""

from msgspec import Struct
from msgspec.structs import replace

from abhi.exchange import graphml
from abhi.model.kinds import EDGES, NODES
from abhi.snapshot import tree as trees
from abhi.snapshot.survey import survey
from abhi.verbs import plain_exports, scoping, secrets
from abhi.verbs.export import Export
from abhi.verbs.visible_records import visible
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
    graph = replace(snapshot, tree=trees.empty() | {kind: snapshot.tree[kind] for kind in (NODES, EDGES)})
    held = survey(graph).summary
    if path and not export.everything:
        scoping.check_git_work_tree(path, held.projects, ())
    secrets.check(graph, workspace.store, force=export.force, remember=export.remember_forced)
    place = plain_exports.write(workspace, export, path, graphml.document(visible(graph)))
    return GraphWritten(place, held.node_count, held.edge_count, list(held.projects))
