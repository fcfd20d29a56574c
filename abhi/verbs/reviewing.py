"""accept: marking nodes as reviewed, so that they may go to other people."""

from collections.abc import Iterable, Iterator

from abhi.batches import batched
from abhi.errors import WaggleError
from abhi.model import review
from abhi.model.face import Face
from abhi.model.graph import Node, present
from abhi.model.kinds import NODES
from abhi.recall.index import Scope
from abhi.store.protocol import Store
from abhi.verbs.draft import editing, lookup
from abhi.verbs.workspace import Workspace

_NODES_AT_ONCE = 2_000


def accept(workspace: Workspace, *ids: str, project: str | None = None) -> list[Node]:
    """Mark these nodes as reviewed, or with `project` all of that project's. Return those that were unreviewed.

    Accepting a project passes over its private nodes, its notes of work and its nodes in conflict.
    """
    if bool(ids) == (project is not None):
        raise WaggleError("say what to accept", "give the ids of nodes, or a project")
    if not workspace.by_person:
        raise WaggleError("only a person can accept a node", "run `waggle review --accept ID`")
    with editing(workspace, "review") as draft:
        named: Iterable[Face] = [lookup(draft.graph, id, NODES) for id in ids]
        for node in named:
            if node.conflict:
                raise WaggleError(f"the node {node.id} is in a conflict", "settle it with `waggle resolve`")
        if project is not None:
            named = (node for node in unreviewed(draft.store, project) if not node.conflict)
        waiting = {node.id: node for node in named if not review.is_reviewed(node.fields)}
        return [present(Node, draft.update_reviewed(node, {})) for node in waiting.values()]


def unreviewed(store: Store, project: str) -> Iterator[Face]:
    """The project's nodes that would go to other people if they were reviewed, the last changed first."""
    for ids in batched(store.listing.node_ids(Scope(projects=(project,))), _NODES_AT_ONCE):
        found = store.graph.faces(NODES, ids)
        for node in (found[id] for id in ids):
            stays = node.fields.get("private") or node.fields.get("node_type") == review.WORK
            if not (stays or review.is_reviewed(node.fields)):
                yield node
