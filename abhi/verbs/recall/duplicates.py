"""duplicates: pairs of nodes that may say the same."""

from collections import defaultdict
from heapq import nlargest

from msgspec import Struct

from abhi.errors import WaggleError
from abhi.recall.sameness import wording_key
from abhi.verbs.recall.topics import DUPLICATE_NODES, close_pairs, with_vectors
from abhi.workspace.graph_reader import EVERYWHERE, Where
from abhi.workspace.reindex import catch_up
from abhi.workspace.with_notes import with_notes
from abhi.workspace.workspace import Workspace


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


@with_notes
def duplicates(
    workspace: Workspace, where: Where = EVERYWHERE, *, threshold: float = 0.85, limit: int = 100
) -> Duplicates:
    """Pairs of one project's nodes that may say the same, the closest first. Nothing is changed."""
    if not 0 < threshold <= 1:
        raise WaggleError(f"a threshold is above 0 and at most 1, not {threshold}")
    nodes, vectors, note = with_vectors(workspace, where, catch_up(workspace), DUPLICATE_NODES)
    by_project: dict[str, list[int]] = defaultdict(list)
    for place, node in enumerate(nodes):
        by_project[node.fields.get("project", "")].append(place)
    close = [
        (similarity, nodes[places[first]], nodes[places[second]])
        for places in by_project.values()
        for first, second, similarity in close_pairs(vectors[places], threshold)
    ]
    edges = workspace.store.listing.edge_summaries({node.id for _, node, _ in close}, ("updates", "contradicts"))
    known_to_differ = {frozenset((edge.source_id, edge.target_id)) for edge in edges}
    found = [(similarity, a, b) for similarity, b, a in close if frozenset((a.id, b.id)) not in known_to_differ]
    pairs = [
        Pair(a.id, b.id, a.row()["label"], b.row()["label"], similarity, wording_key(a.text) == wording_key(b.text))
        for similarity, a, b in nlargest(limit, found, key=lambda pair: pair[0])
    ]
    return Duplicates(pairs, len(found), threshold, len(nodes), note)
