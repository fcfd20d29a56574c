"""Finding the stand-ins that a merge can drop, because it has their original records."""

from collections.abc import Callable, Mapping

from abhi.model import stand_in
from abhi.model.kinds import EDGES, MEMORY_KINDS, NODES, Kind
from abhi.model.visible import visible_records


def superfluous(
    found: Mapping[Kind, Mapping[str, bytes | None]], holds: Callable[[Kind, str], bool]
) -> dict[Kind, set[str]]:
    """Return the ids of the stand-ins among these lines whose original `holds` reports, and that no edge needs."""
    skipped = {
        kind: {
            id for id, line in found[kind].items() if (original := stand_in.original_of(line)) and holds(kind, original)
        }
        for kind in MEMORY_KINDS
    }
    if skipped[NODES]:  # an edge that the other side drew to a stand-in is their work, and needs its endpoint
        kept_edges = (line for id, line in found[EDGES].items() if id not in skipped[EDGES])
        skipped[NODES] -= {
            end for line in kept_edges for edge in visible_records(EDGES, line) for end in edge.endpoints
        }
    return skipped
