"""What a node or an edge keeps when it becomes part of a repository: nothing of the conversation that it came from."""

from collections.abc import Container, Iterable

from abhi.model import line as lines
from abhi.model import moved
from abhi.model.kinds import EDGES, NODES, Kind
from abhi.model.visible import VisibleRecord
from abhi.snapshot.changes import Change, Changes

PUBLIC_FIELDS = ("project", "label", "content", "node_type", "tags", "aliases", "metadata", "valid_from", "valid_to")


def as_new_notes(nodes: Iterable[VisibleRecord], edges: Iterable[VisibleRecord], held: Container[str]) -> Changes:
    """The changes that add these nodes to a folder that holds the nodes `held`, with their edges to any of them."""
    added: dict[Kind, dict[str, bytes]] = {NODES: {}, EDGES: {}}
    for node in nodes:
        fields = moved.as_before_moving(node.fields)
        public = lines.sparse(NODES, {name: fields[name] for name in PUBLIC_FIELDS if name in fields})
        added[NODES][node.id] = lines.fresh(node.created, node.id, public)
    for edge in edges:
        ends = [end in added[NODES] for end in edge.endpoints]
        if any(ends) and all(is_new or end in held for is_new, end in zip(ends, edge.endpoints, strict=True)):
            added[EDGES][edge.id] = lines.fresh(edge.created, edge.id, edge.fields)
    return {kind: {id: Change(None, line) for id, line in by_id.items()} for kind, by_id in added.items()}
