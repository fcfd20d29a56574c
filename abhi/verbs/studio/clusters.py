"""How a whole graph hangs together: every node's topic, and how many nodes are linked."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from abhi.store.atlas import atlas_of
from abhi.verbs.workspace import Workspace

if TYPE_CHECKING:
    from abhi.recall.embedding import Embedder, Vectors

_TOPICS = 40
_ROWS_AT_ONCE = 4_000


class Clustering(Struct, frozen=True):
    labels: dict[str, str]  # a topic's key is the id of its most central node
    members: dict[str, str]  # each node's topic

    def topic_of(self, node_id: str) -> str:
        """Empty for a node that is like no topic, or newer than the clustering."""
        return self.members.get(node_id, "")


class Census(Struct, frozen=True):
    nodes: int
    edges: int
    connected: int  # nodes with an edge
    isolates: int
    clusters: int  # sets of two or more nodes that edges hold together


def cluster(workspace: Workspace, project: str | None) -> Clustering:
    """`topics` finds the topics among the newest nodes. Here every node joins the one whose centre is nearest."""
    import numpy as np

    from abhi.verbs.catching_up import catch_up
    from abhi.verbs.grouping import topics
    from abhi.verbs.standing import Where

    found = topics(workspace, Where(project=project or ""), limit=_TOPICS).clusters
    if not found:
        return Clustering({}, {})
    # A reader cannot tell topics of one name apart, so they share a key.
    first: dict[frozenset[str], str] = {}
    keys = [first.setdefault(frozenset(topic.label.split(", ")), topic.nodes[0].id) for topic in found]
    embedder = catch_up(workspace).embedder
    centres = np.array([_rows(workspace, embedder, [node.id for node in topic.nodes]).sum(axis=0) for topic in found])
    centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-9
    members: dict[str, str] = {}
    for ids in _batches(list(atlas_of(workspace.store).types(project))):
        cosines = _rows(workspace, embedder, ids) @ centres.T
        nearest = zip(ids, cosines.argmax(axis=1).tolist(), cosines.max(axis=1).tolist(), strict=True)
        members |= {id: keys[topic] for id, topic, cosine in nearest if cosine > 0}
    return Clustering({key: topic.label for key, topic in zip(keys, found, strict=True)}, members)


def _batches(ids: list[str]) -> Iterator[list[str]]:
    return (ids[start : start + _ROWS_AT_ONCE] for start in range(0, len(ids), _ROWS_AT_ONCE))


def _rows(workspace: Workspace, embedder: "Embedder | None", ids: Sequence[str]) -> "Vectors":
    """A vector for each node, or zeros. Without a model, it says only which words the label has."""
    from abhi.recall.embedding import HashEmbedder
    from abhi.snapshot.vectors import Model, unit_rows

    atlas = atlas_of(workspace.store)
    if embedder is None:
        labels = {dot.id: dot.label for dot in atlas.dots(ids)}
        return HashEmbedder().embed([labels.get(id, "") for id in ids])
    model, keys = Model(embedder.model, embedder.dim), atlas.text_keys(ids)
    stored = workspace.store.vectors.get(model, [keys.get(id, b"") for id in ids])
    return unit_rows([vector or bytes(model.dim) for vector in stored], model.dim)


def census(workspace: Workspace, project: str | None) -> Census:
    atlas = atlas_of(workspace.store)
    with workspace.store.reading():
        return count(atlas.types(project), atlas.all_ends())


def count(ids: Collection[str], ends: Iterable[tuple[str, str]]) -> Census:
    """Only edges with both ends among `ids` count."""
    leader: dict[str, str] = {}

    def root(id: str) -> str:
        while (above := leader.setdefault(id, id)) != id:
            leader[id] = leader[above]  # halves the path for the next search
            id = leader[id]
        return id

    inside = [(a, b) for a, b in ends if a in ids and b in ids]
    for a, b in inside:
        if a != b:
            first, second = root(a), root(b)
            leader[first] = second
    clusters = sum(id == above for id, above in leader.items())
    return Census(len(ids), len(inside), len(leader), len(ids) - len(leader), clusters)
