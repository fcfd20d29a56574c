"""topics and duplicates: nodes that belong together."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from heapq import nlargest
from itertools import chain

from msgspec import Struct

from abhi.errors import WaggleError
from abhi.model.face import Face
from abhi.recall.communities import Graph, communities
from abhi.recall.embedding import HashEmbedder, Vectors
from abhi.recall.sameness import wording_key
from abhi.recall.terms import is_function_word, words
from abhi.snapshot.vectors import Model, text_key, unit_rows
from abhi.store.listing import Tie
from abhi.verbs.catching_up import Readiness, catch_up
from abhi.verbs.standing import EVERYWHERE, Standing, Where, title
from abhi.verbs.workspace import Workspace

_TOPIC_NODES, _DUPLICATE_NODES = 5_000, 20_000  # every pair is compared, so only the newest are read
_ROWS_AT_ONCE = 500
_NEIGHBOURS = 5
_SAME_TOPIC = 0.4  # cosine
_NAMING_WORDS = 3
_LISTED = 5


class Member(Struct, frozen=True):
    id: str
    label: str
    node_type: str


class Topic(Struct, frozen=True):
    cluster_id: int
    label: str
    node_count: int
    top_tags: list[str]
    nodes: list[Member]  # the most central


class Topics(Struct, frozen=True, omit_defaults=True):
    total_clusters: int
    clusters: list[Topic]
    note: str = ""


class Pair(Struct, frozen=True):
    node_id_a: str
    node_id_b: str
    label_a: str
    label_b: str
    similarity: float
    same_wording: bool  # without it, the two may differ in a negation, a number or a name


class Duplicates(Struct, frozen=True, omit_defaults=True):
    pairs: list[Pair]
    total_pairs: int
    threshold: float
    total_nodes_scanned: int
    note: str = ""


class Theme(Struct, frozen=True):
    name: str
    members: list[Face]  # the most central first
    centre: "Vectors"


def topics(workspace: Workspace, where: Where = EVERYWHERE, *, limit: int = 20) -> Topics:
    """Communities of nodes that are linked, tagged alike or close in meaning, the largest first."""
    found, note = themes(workspace, where, catch_up(workspace))
    return Topics(len(found), [_topic(number, theme) for number, theme in enumerate(found[:limit])], note)


def _topic(number: int, theme: Theme) -> Topic:
    tags = Counter(tag for node in theme.members for tag in node.fields.get("tags", ()))
    shown = [Member(node.id, node.row()["label"], node.row()["node_type"]) for node in theme.members[:_LISTED]]
    return Topic(number, theme.name, len(theme.members), [tag for tag, _ in tags.most_common(_LISTED)], shown)


def themes(workspace: Workspace, where: Where, ready: Readiness) -> tuple[list[Theme], str]:
    """The communities among the newest nodes, the largest first, and a note of what was left out."""
    nodes, vectors, note = _with_vectors(workspace, where, ready, _TOPIC_NODES)
    graph = _affinities(nodes, vectors, workspace.store.listing.ties(node.id for node in nodes))
    vocabularies = [list(dict.fromkeys(_content_words(node))) for node in nodes]
    everywhere = Counter(chain.from_iterable(vocabularies))

    def name_of(group: list[int]) -> list[str]:
        """The words that are common in it and rare outside it. A word that one member has says least."""
        counts = Counter(chain.from_iterable(vocabularies[place] for place in group))
        telling = nlargest(_NAMING_WORDS, counts, key=lambda word: (counts[word] ** 2 - 1) / everywhere[word])
        return telling if telling and len(group) > 1 else [nodes[group[0]].row()["label"]]

    def central_first(group: list[int]) -> list[int]:
        return sorted(group, key=lambda place: (-len(graph[place]), place))

    # A large theme falls into several communities, which no reader could tell apart.
    named: dict[frozenset[str], tuple[list[str], list[int]]] = {}
    for community in communities(graph):
        group = central_first(community)
        while (key := frozenset(name := name_of(group))) in named:
            group = central_first(group + named.pop(key)[1])
        named[key] = name, group
    return [
        Theme(", ".join(name), [nodes[place] for place in group], vectors[group].sum(axis=0))
        for name, group in sorted(named.values(), key=lambda one: (-len(one[1]), min(one[1])))
    ], note


def _affinities(nodes: list[Face], vectors: Vectors, ties: list[Tie]) -> Graph:
    places = {node.id: place for place, node in enumerate(nodes)}
    graph: Graph = [{} for _ in nodes]

    def join(one: int, other: int, weight: float) -> None:
        graph[one][other] = graph[other][one] = weight

    for pair in _close_pairs(vectors, _SAME_TOPIC):
        join(*pair)
    last_tagged: dict[str, int] = {}
    for place, node in enumerate(nodes):
        for tag in node.fields.get("tags", ()):
            if tag in last_tagged:
                join(last_tagged[tag], place, 0.5)
            last_tagged[tag] = place
    for tie in ties:
        if tie.source_id in places and tie.target_id in places and tie.weight > 0:
            join(places[tie.source_id], places[tie.target_id], 1 + tie.weight)
    return graph


def _content_words(node: Face) -> list[str]:
    return [word.lower() for word in words(f"{title(node.fields)} {node.text}") if not is_function_word(word)]


def duplicates(
    workspace: Workspace, where: Where = EVERYWHERE, *, threshold: float = 0.85, limit: int = 100
) -> Duplicates:
    """Pairs of one project's nodes that may say the same, the closest first. Nothing is changed."""
    if not 0 < threshold <= 1:
        raise WaggleError(f"a threshold is above 0 and at most 1, not {threshold}")
    nodes, vectors, note = _with_vectors(workspace, where, catch_up(workspace), _DUPLICATE_NODES)
    by_project: dict[str, list[int]] = defaultdict(list)
    for place, node in enumerate(nodes):
        by_project[node.fields.get("project", "")].append(place)
    close = [
        (similarity, nodes[places[first]], nodes[places[second]])
        for places in by_project.values()
        for first, second, similarity in _close_pairs(vectors[places], threshold)
    ]
    ties = workspace.store.listing.ties({node.id for _, node, _ in close}, ("updates", "contradicts"))
    known_to_differ = {frozenset((tie.source_id, tie.target_id)) for tie in ties}
    found = [(similarity, a, b) for similarity, b, a in close if frozenset((a.id, b.id)) not in known_to_differ]
    pairs = [
        Pair(a.id, b.id, a.row()["label"], b.row()["label"], similarity, wording_key(a.text) == wording_key(b.text))
        for similarity, a, b in nlargest(limit, found, key=lambda pair: pair[0])
    ]
    return Duplicates(pairs, len(found), threshold, len(nodes), note)


def _with_vectors(workspace: Workspace, where: Where, ready: Readiness, limit: int) -> tuple[list[Face], Vectors, str]:
    """The newest nodes with a row each. Without a model, the rows say only which words the nodes share."""
    store, scope = workspace.store, where.scope(workspace)
    with store.reading():
        ids = store.listing.node_ids(scope, limit=limit + 1)
        nodes = list(Standing(store, scope).shown(ids[:limit]))
        note = "; ".join(filter(None, [ready.note, f"only the newest {limit:,} nodes were read" * (len(ids) > limit)]))
        if ready.embedder is None:
            return nodes, HashEmbedder().embed([" ".join(_content_words(node)) or node.text for node in nodes]), note
        model = Model(ready.embedder.model, ready.embedder.dim)
        stored = store.vectors.get(model, [text_key(node.text) for node in nodes])
        return nodes, unit_rows([vector or bytes(model.dim) for vector in stored], model.dim), note


def _close_pairs(vectors: Vectors, threshold: float) -> Iterator[tuple[int, int, float]]:
    """Each row with the few later rows that are closest to it, and their cosine."""
    import numpy as np

    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        for row, cosines in enumerate(vectors[start : start + _ROWS_AT_ONCE] @ vectors[start:].T):
            scores = cosines[row + 1 :].round(3)
            close = np.flatnonzero(scores >= threshold)
            for column in close[np.argsort(-scores[close], kind="stable")[:_NEIGHBOURS]].tolist():
                yield start + row, start + row + 1 + column, round(float(scores[column]), 3)
