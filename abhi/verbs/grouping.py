"""topics, duplicates and canonicalize: nodes that belong together."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from abhi.errors import WaggleError
from abhi.model.face import Face
from abhi.model.graph import Node, present
from abhi.model.kinds import NODES, Fields
from abhi.recall.communities import Graph, communities
from abhi.recall.embedding import HashEmbedder, Vectors
from abhi.recall.sameness import wording_key
from abhi.recall.terms import is_function_word, words
from abhi.snapshot.vectors import Model, text_key, unit_rows
from abhi.verbs.catching_up import catch_up
from abhi.verbs.draft import editing, lookup
from abhi.verbs.nodes import join
from abhi.verbs.standing import EVERYWHERE, Standing, Where, title
from abhi.verbs.workspace import Workspace

_TOPIC_NODES, _DUPLICATE_NODES = 5_000, 20_000  # every pair is compared, so only the newest are read
_ROWS_AT_ONCE = 500
_NEIGHBOURS = 5
_SAME_TOPIC = 0.4  # cosine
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


class Canonicalized(Struct, frozen=True):
    canonical_node: Node
    merged_node_ids: list[str]
    edges_repointed: int
    aliases_added: list[str]


def topics(workspace: Workspace, where: Where = EVERYWHERE, *, limit: int = 20) -> Topics:
    """Communities of nodes that are linked, tagged alike or close in meaning, the largest first."""
    nodes, vectors, note = _with_vectors(workspace, where, _TOPIC_NODES)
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
    for tie in workspace.store.listing.ties(places):
        if tie.source_id in places and tie.target_id in places and tie.weight > 0:
            join(places[tie.source_id], places[tie.target_id], 1 + tie.weight)
    groups = sorted(communities(graph), key=lambda group: (-len(group), min(group)))
    everywhere = _word_counts(nodes)
    clusters = [
        _topic(number, [nodes[place] for place in sorted(group, key=lambda one: (-len(graph[one]), one))], everywhere)
        for number, group in enumerate(groups[:limit])
    ]
    return Topics(len(groups), clusters, note)


def _topic(number: int, members: list[Face], everywhere: Counter[str]) -> Topic:
    """It is named by the words that are common in it and rare outside it."""
    counts = _word_counts(members)
    telling = sorted(counts, key=lambda word: -(counts[word] ** 2) / everywhere[word])
    tags = Counter(tag for node in members for tag in node.fields.get("tags", ()))
    shown = [Member(node.id, node.row()["label"], node.row()["node_type"]) for node in members[:_LISTED]]
    label = ", ".join(telling[:3]) if len(members) > 1 else ""
    return Topic(number, label or shown[0].label, len(members), [tag for tag, _ in tags.most_common(_LISTED)], shown)


def _word_counts(nodes: Iterable[Face]) -> Counter[str]:
    return Counter(word for node in nodes for word in dict.fromkeys(_content_words(node)))


def _content_words(node: Face) -> list[str]:
    return [word.lower() for word in words(f"{title(node.fields)} {node.text}") if not is_function_word(word)]


def duplicates(
    workspace: Workspace, where: Where = EVERYWHERE, *, threshold: float = 0.85, limit: int = 100
) -> Duplicates:
    """Pairs of one project's nodes that may say the same, the closest first. Nothing is changed."""
    if not 0 < threshold <= 1:
        raise WaggleError(f"a threshold is above 0 and at most 1, not {threshold}")
    nodes, vectors, note = _with_vectors(workspace, where, _DUPLICATE_NODES)
    ties = workspace.store.listing.ties((node.id for node in nodes), ("updates", "contradicts"))
    known_to_differ = {frozenset((tie.source_id, tie.target_id)) for tie in ties}
    found = [
        (similarity, nodes[first], nodes[second])
        for first, second, similarity in _close_pairs(vectors, threshold)
        if nodes[first].fields.get("project") == nodes[second].fields.get("project")
        and frozenset((nodes[first].id, nodes[second].id)) not in known_to_differ
    ]
    pairs = [
        Pair(a.id, b.id, a.row()["label"], b.row()["label"], similarity, wording_key(a.text) == wording_key(b.text))
        for similarity, b, a in sorted(found, key=lambda pair: -pair[0])[:limit]
    ]
    return Duplicates(pairs, len(found), threshold, len(nodes), note)


def _with_vectors(workspace: Workspace, where: Where, limit: int) -> tuple[list[Face], Vectors, str]:
    """The newest nodes with a row each. Without a model, the rows say only which words the nodes share."""
    store, scope, ready = workspace.store, where.scope(workspace), catch_up(workspace)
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
        cosines = np.triu(vectors[start : start + _ROWS_AT_ONCE] @ vectors[start:].T, 1).round(3)
        for row, scores in enumerate(cosines):
            close = np.flatnonzero(scores >= threshold)
            for column in close[np.argsort(-scores[close], kind="stable")[:_NEIGHBOURS]].tolist():
                yield start + row, start + column, round(float(scores[column]), 3)


def canonicalize(workspace: Workspace, canonical_id: str, node_ids: Sequence[str]) -> Canonicalized:
    """Fold nodes into one. It gains their edges, tags, metadata and evidence, and their texts as aliases."""
    with editing(workspace, "canonicalize") as draft:
        kept = lookup(draft.graph, canonical_id, NODES)
        named = (lookup(draft.graph, id, NODES) for id in node_ids)
        folded = {node.id: node for node in named if node.id != kept.id}
        _check_foldable(kept, list(folded.values()))
        repointed = 0
        for edge in draft.graph.edges_at(folded):
            ends = [kept.id if end in folded else end for end in edge.ends]
            nodes, row = draft.graph.faces(NODES, ends), edge.row()
            if len(nodes) == 2:
                carried: Fields = {name: row[name] for name in ("weight", "metadata") if name in edge.fields}
                join(draft, nodes[ends[0]], row["relationship"], nodes[ends[1]], carried)
                repointed += 1
        old, rows = kept.row(), [node.row() for node in folded.values()]
        names = {name for row in rows for name in (row["label"], row["content"], *row["aliases"])}
        aliases = sorted(names - {"", old["label"], old["content"], *old["aliases"]})
        gained = {name: [item for row in (old, *rows) for item in row[name]] for name in ("tags", "evidence_records")}
        metadata = {key: value for row in rows for key, value in row["metadata"].items() if "superseded" not in key}
        kept = draft.update(
            kept, gained | {"aliases": old["aliases"] + aliases, "metadata": metadata | old["metadata"]}
        )
        for node in folded.values():
            draft.delete(node)
    return Canonicalized(present(Node, kept), list(folded), repointed, aliases)


def _check_foldable(kept: Face, folded: list[Face]) -> None:
    """Folding must not carry text into a file that would not have held it."""
    if not folded:
        raise WaggleError("there is nothing to fold in", "name at least one other node")
    for node in (kept, *folded):
        if node.conflict:
            raise WaggleError(f"the node {node.id} is in a conflict", "settle it with `waggle resolve`")
        if node.fields.get("project") != kept.fields.get("project"):
            raise WaggleError(f"the node {node.id} is of another project", "move it with `waggle edit --project`")
        if node.fields.get("private") and not kept.fields.get("private"):
            raise WaggleError(f"the node {node.id} is private", "keep that one, or use `waggle edit --no-private`")
