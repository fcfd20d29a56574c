"""edge_report: the number and weights of the edges of each relationship."""

from bisect import insort
from collections import defaultdict
from statistics import fmean

from msgspec import Struct

from abhi.store.listing import EdgeSummary
from abhi.workspace.graph_reader import EVERYWHERE, Where
from abhi.workspace.with_notes import with_notes
from abhi.workspace.workspace import Workspace

_LISTED = 5


class EdgeGroup(Struct, frozen=True):
    count: int
    avg_weight: float
    weakest: list[EdgeSummary]


class EdgeReport(Struct, frozen=True):
    by_type: dict[str, EdgeGroup]
    total_edges: int
    total_edge_types: int


@with_notes
def edge_report(workspace: Workspace, where: Where = EVERYWHERE) -> EdgeReport:
    """The edges of each relationship, in numbers."""
    weights: dict[str, list[float]] = defaultdict(list)
    weakest: dict[str, list[EdgeSummary]] = defaultdict(list)
    scope = where.scope(workspace)
    with workspace.store.reading():
        for edge in workspace.store.listing.edges_within(scope):
            weights[edge.relationship].append(edge.weight)
            listed = weakest[edge.relationship]
            if len(listed) < _LISTED or edge.weight < listed[-1].weight:
                insort(listed, edge, key=lambda one: one.weight)
                del listed[_LISTED:]
    by_type = {
        name: EdgeGroup(len(weights[name]), round(fmean(weights[name]), 3), weakest[name]) for name in sorted(weights)
    }
    return EdgeReport(by_type, sum(map(len, weights.values())), len(by_type))
