"""topics: groups of nodes that belong together."""

from collections import Counter
from collections.abc import Iterator
from heapq import nlargest
from itertools import chain

from msgspec import Struct

from abhi.model.visible import VisibleRecord
from abhi.recall.communities import Graph, communities
from abhi.recall.embedding import HashEmbedder, Vectors
from abhi.recall.terms import is_function_word, words
from abhi.snapshot.vectors import Model, text_key, unit_rows
from abhi.store.listing import EdgeSummary
from abhi.workspace.graph_reader import EVERYWHERE, GraphReader, Where, title
from abhi.workspace.reindex import IndexStatus, catch_up
from abhi.workspace.with_notes import with_notes
from abhi.workspace.workspace import Workspace

_TOPIC_NODES, DUPLICATE_NODES = 5_000, 20_000  # every pair is compared, so only the newest are read
_ROWS_AT_ONCE = 500
_NEIGHBOURS = 5
_SAME_TOPIC = 0.4  # cosine
_NAMING_WORDS = 3
_LISTED = 5


class TopicMember(Struct, frozen=True):
    id: str
    label: str
    node_type: str


class Topic(Struct, frozen=True):
    cluster_id: int
    label: str
    node_count: int
    top_tags: list[str]
    nodes: list[TopicMember]  # the most central


class Topics(Struct, frozen=True, omit_defaults=True):
    total_clusters: int
    clusters: list[Topic]
    note: str = ""


class Community(Struct, frozen=True):
    name: str
    members: list[VisibleRecord]  # the most central first
    centre: "Vectors"


@with_notes
def topics(workspace: Workspace, where: Where = EVERYWHERE, *, limit: int = 20) -> Topics:
    """Communities of nodes that are linked, tagged alike or close in meaning, the largest first."""
    found, note = named_communities(workspace, where, catch_up(workspace))
    return Topics(len(found), [_topic(number, theme) for number, theme in enumerate(found[:limit])], note)


def _topic(number: int, theme: Community) -> Topic:
    tags = Counter(tag for node in theme.members for tag in node.fields.get("tags", ()))
    shown = [TopicMember(node.id, node.row()["label"], node.row()["node_type"]) for node in theme.members[:_LISTED]]
    return Topic(number, theme.name, len(theme.members), [tag for tag, _ in tags.most_common(_LISTED)], shown)


def named_communities(workspace: Workspace, where: Where, ready: IndexStatus) -> tuple[list[Community], str]:
    """The communities among the newest nodes, the largest first, and a note of what was left out."""
    nodes, vectors, note = with_vectors(workspace, where, ready, _TOPIC_NODES)
    graph = _affinities(nodes, vectors, workspace.store.listing.edge_summaries(node.id for node in nodes))
    vocabularies = [list(dict.fromkeys(_content_words(node))) for node in nodes]
    everywhere = Counter(chain.from_iterable(vocabularies))

    def name_of(group: list[int]) -> list[str]:
        """Return the words that are common in the group and rare outside it.

        One that a single member has ranks last.
        """
        counts = Counter(chain.from_iterable(vocabularies[position] for position in group))
        telling = nlargest(_NAMING_WORDS, counts, key=lambda word: (counts[word] ** 2 - 1) / everywhere[word])
        return telling if telling and len(group) > 1 else [nodes[group[0]].row()["label"]]

    def central_first(group: list[int]) -> list[int]:
        return sorted(group, key=lambda position: (-len(graph[position]), position))

    # A large topic falls into several communities, which no reader could tell apart.
    named: dict[frozenset[str], tuple[list[str], list[int]]] = {}
    for community in communities(graph):
        group = central_first(community)
        while (key := frozenset(name := name_of(group))) in named:
            group = central_first(group + named.pop(key)[1])
        named[key] = name, group
    return [
        Community(", ".join(name), [nodes[position] for position in group], vectors[group].sum(axis=0))
        for name, group in sorted(named.values(), key=lambda one: (-len(one[1]), min(one[1])))
    ], note


def _affinities(nodes: list[VisibleRecord], vectors: Vectors, edges: list[EdgeSummary]) -> Graph:
    positions = {node.id: position for position, node in enumerate(nodes)}
    graph: Graph = [{} for _ in nodes]

    def join(one: int, other: int, weight: float) -> None:
        graph[one][other] = graph[other][one] = weight

    for pair in close_pairs(vectors, _SAME_TOPIC):
        join(*pair)
    last_tagged: dict[str, int] = {}
    for position, node in enumerate(nodes):
        for tag in node.fields.get("tags", ()):
            if tag in last_tagged:
                join(last_tagged[tag], position, 0.5)
            last_tagged[tag] = position
    for edge in edges:
        if edge.source_id in positions and edge.target_id in positions and edge.weight > 0:
            join(positions[edge.source_id], positions[edge.target_id], 1 + edge.weight)
    return graph


def _content_words(node: VisibleRecord) -> list[str]:
    return [word.lower() for word in words(f"{title(node.fields)} {node.text}") if not is_function_word(word)]


def with_vectors(
    workspace: Workspace, where: Where, ready: IndexStatus, limit: int
) -> tuple[list[VisibleRecord], Vectors, str]:
    """Return the newest nodes, their vectors and a note for the reader. Without a model, vectors hash the words."""
    store, scope = workspace.store, where.scope(workspace)
    with store.reading():
        ids = store.listing.node_ids(scope, limit=limit + 1)
        nodes = list(GraphReader(store, scope).shown(ids[:limit]))
        note = "; ".join(filter(None, [ready.note, f"only the newest {limit:,} nodes were read" * (len(ids) > limit)]))
        if ready.embedder is None:
            return nodes, HashEmbedder().embed([" ".join(_content_words(node)) or node.text for node in nodes]), note
        model = Model(ready.embedder.model, ready.embedder.dim)
        stored = store.vectors.get(model, [text_key(node.text) for node in nodes])
        return nodes, unit_rows([vector or bytes(model.dim) for vector in stored], model.dim), note


def close_pairs(vectors: Vectors, threshold: float) -> Iterator[tuple[int, int, float]]:
    """Each row with the few later rows that are closest to it, and their cosine."""
    import numpy as np

    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        for row, cosines in enumerate(vectors[start : start + _ROWS_AT_ONCE] @ vectors[start:].T):
            scores = cosines[row + 1 :].round(3)
            close = np.flatnonzero(scores >= threshold)
            for column in close[np.argsort(-scores[close], kind="stable")[:_NEIGHBOURS]].tolist():
                yield start + row, start + row + 1 + column, round(float(scores[column]), 3)
