"""A bounded view of the graph, ready to draw: its nodes, or for a large graph the groups that hold them."""

from collections.abc import Iterable, Mapping
from itertools import chain, islice

import msgspec
from msgspec import Struct

from abhi import canonical
from abhi.store.studio_queries import DrawnEdge, DrawnNode, Point, StudioQueries, studio_queries_for
from abhi.studio.clusters import Clustering
from abhi.studio.layout import lay_out
from abhi.workspace.with_notes import with_notes
from abhi.workspace.workspace import Workspace

GROUPED_ABOVE = 1_000
MOST_DRAWN = 5_000
_MOST_IN_FOCUS = 300
_MOST_EDGES = 20_000


class ViewQuery(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Which part of the graph to draw. A field that is None sets no limit."""

    project: str | None = None
    node_type: str | None = None
    topic: str | None = None  # a key of the project's Clustering
    focus: str | None = None  # a node, to see with all that lies within two edges of it


class Group(Struct, frozen=True):
    label: str
    types: dict[str, int]
    look: ViewQuery  # what it expands to


class GraphView(Struct, frozen=True, kw_only=True):
    total: int  # the nodes that the query covers, drawn or not
    nodes: list[DrawnNode] = []
    places: list[Point] = []  # of the nodes
    edges: list[DrawnEdge] = []
    groups: list[Group] = []  # in place of nodes, the largest first
    grouped_by: str = ""


@with_notes
def scene(
    workspace: Workspace,
    look: ViewQuery,
    *,
    clustering: Clustering | None = None,
    placed: Mapping[str, Point] | None = None,
) -> GraphView:
    """Return the drawing of a query: its nodes, or groups if there are too many.

    Nodes keep the positions in `placed`, or else their saved ones. Groups are topics only with `clustering`.
    """
    queries = studio_queries_for(workspace.store)
    with workspace.store.reading():
        if look.focus is not None:
            drawn_nodes, total = _around(queries, look.focus)
        elif look.topic is not None and clustering:
            parts = (seqs.tolist() for topic, _, seqs in clustering.rows(queries, look.project) if topic == look.topic)
            members = sorted(chain.from_iterable(parts))
            drawn_nodes, total = queries.nodes_at(members[-MOST_DRAWN:]), len(members)
        else:
            counts = {name: types for name, types in queries.type_counts().items() if look.project in (None, name)}
            total = sum(n for types in counts.values() for name, n in types.items() if look.node_type in (None, name))
            if total > GROUPED_ABOVE and look.node_type is None:
                by, groups = _topics(queries, look, clustering) if clustering else _by_project_or_type(counts)
                groups.sort(key=lambda group: -sum(group.types.values()))
                return GraphView(total=total, groups=groups, grouped_by=by)
            drawn_nodes = queries.newest(look.project, look.node_type, MOST_DRAWN)
        edges = queries.edges_at(node.id for node in drawn_nodes)
        fixed = queries.places(_key(look)) | dict(placed or {})
    return drawn(drawn_nodes, edges, total, fixed)


def drawn(
    drawn_nodes: Iterable[DrawnNode],
    edges: Iterable[DrawnEdge],
    total: int,
    fixed: Mapping[str, Point],
    *,
    physics: bool = True,
) -> GraphView:
    """These nodes laid out, with the edges among them."""
    nodes = sorted(drawn_nodes, key=lambda node: node.id)
    ids = {node.id for node in nodes}
    inside = list(islice((edge for edge in edges if edge.source_id in ids and edge.target_id in ids), _MOST_EDGES))
    ends = sorted((edge.source_id, edge.target_id) for edge in inside)
    places = lay_out([node.id for node in nodes], ends, fixed, physics=physics)
    return GraphView(total=total, nodes=nodes, places=places, edges=inside)


def save_places(workspace: Workspace, look: ViewQuery, places: Mapping[str, Point]) -> None:
    """Save the positions of a drawing's nodes. This is no edit: no commit, hash or file changes."""
    with workspace.store.writing():
        studio_queries_for(workspace.store).set_places(_key(look), places)


def _key(look: ViewQuery) -> str:
    return canonical.digest(msgspec.json.encode(look))


def _around(queries: StudioQueries, centre: str) -> tuple[list[DrawnNode], int]:
    reached = {centre: None}  # the nearest first
    for _ in range(2):
        near = list(islice(reached, _MOST_IN_FOCUS))
        reached |= dict.fromkeys(edge.target_id for edge in queries.edges_at(near, "source_id"))
        reached |= dict.fromkeys(edge.source_id for edge in queries.edges_at(near, "target_id"))
    drawn_nodes = queries.nodes(islice(reached, _MOST_IN_FOCUS))
    return drawn_nodes, len(reached) if drawn_nodes else 0


def _by_project_or_type(counts: dict[str, dict[str, int]]) -> tuple[str, list[Group]]:
    """Group nodes by project, or within one project by type. An index has these counts."""
    if len(counts) > 1:
        return "project", [
            Group(name or "No project", types, ViewQuery(project=name)) for name, types in counts.items()
        ]
    ((project, types),) = counts.items()
    return "type", [Group(name, {name: n}, ViewQuery(project=project, node_type=name)) for name, n in types.items()]


def _topics(queries: StudioQueries, look: ViewQuery, clustering: Clustering) -> tuple[str, list[Group]]:
    types: dict[str, dict[str, int]] = {}
    for topic, node_type, seqs in clustering.rows(queries, look.project):
        types.setdefault(topic, {})[node_type] = len(seqs)
    return "topic", [
        Group(clustering.labels.get(topic, "Other"), counts, ViewQuery(project=look.project, topic=topic))
        for topic, counts in types.items()
    ]
