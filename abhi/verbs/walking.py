"""related, tree, path and node_history: following edges from a node. They see ended nodes too."""

from collections import defaultdict
from itertools import islice

from msgspec import Struct

from abhi.errors import NotFoundError
from abhi.model.graph import Node, present
from abhi.model.kinds import NODES
from abhi.recall.index import Scope
from abhi.store.listing import Tie
from abhi.verbs.draft import lookup
from abhi.verbs.searching import Recall, listed
from abhi.verbs.standing import Recalled, Standing, Step
from abhi.verbs.workspace import Workspace

MAX_NODES = 100
_LONGEST_PATH = 1_000
_DEEPEST_TREE = 30  # keeps its JSON within what clients parse


class Branch(Struct, frozen=True, omit_defaults=True):
    node: Recalled
    edge: Tie | None = None  # to its parent
    children: "list[Branch]" = []


class Tree(Struct, frozen=True, omit_defaults=True):
    root: Branch
    note: str = ""


class Route(Struct, frozen=True):
    """`edges[n]` joins `nodes[n]` and `nodes[n + 1]`, and may point either way."""

    nodes: list[Recalled]
    edges: list[Tie]


class NodeHistory(Struct, frozen=True):
    node: Node
    related_nodes: list[Recalled]
    edges: list[Tie]


def related(workspace: Workspace, node_id: str, *, depth: int = 2, limit: int = MAX_NODES) -> Recall:
    """A node and its neighbours, whichever way their edges point, the nearest first."""
    with workspace.store.reading():
        standing, steps, note = _walk(workspace, node_id, depth, limit)
        return listed(workspace, standing, steps[0].node.id, [step.node for step in steps], note)


def tree(workspace: Workspace, node_id: str, *, depth: int = 2, limit: int = MAX_NODES) -> Tree:
    """The same nodes as `related`, each under the one that leads to it."""
    with workspace.store.reading():
        standing, steps, note = _walk(workspace, node_id, min(depth, _DEEPEST_TREE), limit)
        children: dict[str, list[Branch]] = defaultdict(list)
        for step in reversed(steps):
            branch = Branch(standing.describe(step.node), step.by, children[step.node.id])
            if step.by:
                children[step.by.other_end(step.node.id)].insert(0, branch)
        return Tree(branch, note)


def path(workspace: Workspace, source_id: str, target_id: str) -> Route:
    """A shortest chain of edges between two nodes."""
    with workspace.store.reading():
        source, target = (lookup(workspace.store.graph, id, NODES) for id in (source_id, target_id))
        standing = Standing(workspace.store, Scope(include_invalidated=True))
        reached: dict[str, Step] = {}
        for step in standing.spread([target], _LONGEST_PATH):
            reached[step.node.id] = step
            if step.node.id == source.id:
                break
        else:
            raise NotFoundError(f"no chain of edges joins {source_id} and {target_id}", "`waggle link` adds an edge")
        nodes, edges = [source], []
        while edge := reached[nodes[-1].id].by:
            edges.append(edge)
            nodes.append(reached[edge.other_end(nodes[-1].id)].node)
        return Route([standing.describe(node) for node in nodes], edges)


def node_history(workspace: Workspace, node_id: str, *, depth: int = 2) -> NodeHistory:
    """A whole node with its evidence, and what it replaced, rests on and gave way to."""
    with workspace.store.reading():
        around = related(workspace, node_id, depth=depth)
        return NodeHistory(present(Node, lookup(workspace.store.graph, node_id, NODES)), around.nodes[1:], around.edges)


def _walk(workspace: Workspace, node_id: str, depth: int, limit: int) -> tuple[Standing, list[Step], str]:
    standing = Standing(workspace.store, Scope(include_invalidated=True))
    start = lookup(workspace.store.graph, node_id, NODES)
    steps = list(islice(standing.spread([start], depth), limit + 1))
    return standing, steps[:limit], f"only the nearest {limit} nodes are shown" if len(steps) > limit else ""
