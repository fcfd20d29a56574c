"""Everything that readers see of a snapshot, in order."""

from collections.abc import Iterator

from abhi.model.kinds import EDGES, KINDS, NODES
from abhi.model.visible import VisibleRecord, visible_records
from abhi.snapshot.snapshot import Snapshot


def all_visible(snapshot: Snapshot) -> Iterator[VisibleRecord]:
    """Yield every visible record, kind by kind and oldest first. An edge with a deleted endpoint is left out."""
    live: set[str] = set()
    for record in (record for kind in KINDS for line in snapshot.lines(kind) for record in visible_records(kind, line)):
        if record.kind == NODES:
            live.add(record.id)
        if record.kind != EDGES or live.issuperset(record.endpoints):
            yield record
