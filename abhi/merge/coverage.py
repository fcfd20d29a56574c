"""When a missing record counts as deleted: only against a stated base, and only within the snapshot's scope."""

from collections.abc import Callable, Set

from msgspec import Struct

from abhi.file.source import Source
from abhi.model.kinds import EDGES, NODES, TURNS, Kind
from abhi.model.visible import visible_records
from abhi.snapshot.summary import View
from abhi.views import view_rule


class Coverage(Struct, frozen=True):
    """Which records a snapshot is meant to include. Only the absence of one of those can mean a deletion."""

    view: View = View()
    complete: bool = True
    weak_edges_below: float = 0.0
    private: bool = False  # files never hold private records
    groups: bool = True  # context windows and repos
    spares: Callable[[Kind, bytes], bool] | None = None  # records outside it for another reason

    def implies_deletion(self, kind: Kind, line: bytes, dead_nodes: Set[str]) -> bool:
        """Whether a snapshot that lacks this record, and has none of `dead_nodes`, has deleted it."""
        return self.complete and self.covers(kind, line, dead_nodes)

    def covers(self, kind: Kind, line: bytes, dead_nodes: Set[str] = frozenset()) -> bool:
        """Whether the record is live and within this coverage."""
        record = next(iter(visible_records(kind, line)), None)
        if record is None:
            return False
        row = record.row()
        if (row.get("private") and not self.private) or (self.spares and self.spares(kind, line)):
            return False
        if record.kind == EDGES:
            # An edge that left with one of its ends was not deleted: it returns if the node does.
            confidence = row["metadata"].get("edge_confidence")
            weak = isinstance(confidence, int | float) and confidence < self.weak_edges_below
            return dead_nodes.isdisjoint(record.endpoints) and not (weak and row["relationship"] == "relates_to")
        if record.kind in (NODES, TURNS):
            return view_rule.holds(self.view, kind, line)
        return self.groups and not self.view.narrows


def coverage_of(source: Source) -> Coverage:
    return Coverage(source.view, source.complete, source.weak_edges_below, private=source.is_local)
