"""How a whole graph hangs together: every node's topic, and how many nodes are linked."""

from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct

from abhi.batches import batched
from abhi.recall.embedding import Embedder, HashEmbedder, Vectors, unit_rows
from abhi.store.atlas import Atlas, atlas_of
from abhi.verbs.workspace import Workspace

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
    from abhi.verbs.grouping import themes
    from abhi.verbs.standing import Where

    ready = catch_up(workspace)
    found = themes(workspace, Where(project=project or ""), ready)[0][:_TOPICS]
    if not found:
        return Clustering({}, {})
    keys, centres = [theme.members[0].id for theme in found], unit_rows(np.array([theme.centre for theme in found]))
    members: dict[str, str] = {}
    with workspace.store.reading():
        for ids, rows in _directions(atlas_of(workspace.store), project, ready.embedder):
            closeness = rows @ centres.T
            nearest = zip(ids, closeness.argmax(axis=1).tolist(), closeness.max(axis=1).tolist(), strict=True)
            members.update((id, keys[topic]) for id, topic, best in nearest if best > 0)
    return Clustering({key: theme.name for key, theme in zip(keys, found, strict=True)}, members)


def _directions(atlas: Atlas, project: str | None, embedder: Embedder | None) -> Iterator[tuple[list[str], Vectors]]:
    """Nodes in batches, each with the signs of its vector. Without a model, a row says which words the label has."""
    import numpy as np

    rows = atlas.sketches(project, embedder.model, embedder.dim) if embedder else atlas.labels(project)
    for batch in map(dict, batched(rows, _ROWS_AT_ONCE)):
        if embedder:
            bits = np.frombuffer(b"".join(batch.values()), np.uint8).reshape(len(batch), -1)
            yield list(batch), np.unpackbits(bits, axis=1)[:, -embedder.dim :] - np.float32(0.5)
        else:
            yield list(batch), HashEmbedder().embed(list(batch.values()))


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

    edges = 0
    for a, b in ends:
        if a in ids and b in ids:
            edges += 1
            if a != b:
                first, second = root(a), root(b)
                leader[first] = second
    clusters = sum(id == above for id, above in leader.items())
    return Census(len(ids), edges, len(leader), len(ids) - len(leader), clusters)
