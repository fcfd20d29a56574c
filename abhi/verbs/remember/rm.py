"""rm: delete nodes and edges."""

from abhi.model.graph import Edge, Node, as_result
from abhi.model.kinds import EDGES, NODES
from abhi.workspace.draft import lookup
from abhi.workspace.note_edits import editing_records
from abhi.workspace.workspace import Workspace


def remove(workspace: Workspace, *ids: str) -> list[Node | Edge]:
    """Delete nodes or edges, all or none. A node's edges are hidden with it, and return if it does."""
    with editing_records(workspace, "rm", *ids) as draft:
        found = {record.id: record for id in ids for record in [lookup(draft.graph, id, NODES, EDGES)]}
        for record in found.values():
            draft.delete(record)
    return [as_result(Node, record) if record.kind == NODES else as_result(Edge, record) for record in found.values()]
