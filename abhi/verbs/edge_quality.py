"""edge_report."""

from collections import defaultdict
from heapq import nsmallest
from statistics import fmean

from msgspec import Struct

from abhi.store.listing import Tie
from abhi.verbs.standing import EVERYWHERE, Where
from abhi.verbs.workspace import Workspace

_LISTED = 5


class EdgeGroup(Struct, frozen=True):
    count: int
    avg_weight: float
    weakest: list[Tie]


class EdgeReport(Struct, frozen=True):
    by_type: dict[str, EdgeGroup]
    total_edges: int
    total_edge_types: int


def edge_report(workspace: Workspace, where: Where = EVERYWHERE) -> EdgeReport:
    """The edges of each relationship, in numbers."""
    ties = workspace.store.listing.ties_within(where.scope(workspace))
    groups: dict[str, list[Tie]] = defaultdict(list)
    for tie in ties:
        groups[tie.relationship].append(tie)
    by_type = {relationship: _summary(groups[relationship]) for relationship in sorted(groups)}
    return EdgeReport(by_type, len(ties), len(by_type))


def _summary(ties: list[Tie]) -> EdgeGroup:
    mean = round(fmean(tie.weight for tie in ties), 3)
    return EdgeGroup(len(ties), mean, nsmallest(_LISTED, ties, key=lambda tie: tie.weight))
