"""How many nodes, edges and turns a set of changes adds, edits and deletes."""

from collections import Counter

from msgspec import Struct

from abhi.diff import Difference
from abhi.model.kinds import MEMORY_KINDS, NODES, NOUNS
from abhi.model.line import TOMBSTONE
from abhi.model.visible import visible_records
from abhi.snapshot.changes import Changes

_VERBS = {"added": "created", "modified": "updated", "removed": "deleted"}


class Counts(Struct, frozen=True):
    """How many nodes, edges and turns were created, updated and deleted."""

    nodes_created: int = 0
    nodes_updated: int = 0
    nodes_deleted: int = 0
    edges_created: int = 0
    edges_updated: int = 0
    edges_deleted: int = 0
    transcripts_created: int = 0
    transcripts_updated: int = 0
    transcripts_deleted: int = 0

    def describe(self) -> str:
        """Return the counts in words, as in "2 nodes created, 1 edge deleted"."""
        found = [(getattr(self, f"{kind}_{verb}"), kind, verb) for kind in MEMORY_KINDS for verb in _VERBS.values()]
        parts = [f"{count:,} {NOUNS[kind]}{'s' * (count != 1)} {verb}" for count, kind, verb in found if count]
        return ", ".join(parts) or "no visible change"


def count_changes(changes: Changes) -> Counts:
    counts: Counter[str] = Counter()
    deleted = {
        id for id, (_, new) in changes[NODES].items() if new and TOMBSTONE in new and not visible_records(NODES, new)
    }
    for kind in MEMORY_KINDS:
        for old, new in changes[kind].values():
            if old is None:  # an edge that arrives with a deleted end is hidden from the start
                shown = (
                    record
                    for record in visible_records(kind, new)
                    if not deleted or deleted.isdisjoint(record.endpoints)
                )
                counts.update(f"{record.kind}_created" for record in shown)
                continue
            before, after = ({record.id: record for record in visible_records(kind, line)} for line in (old, new))
            for id, record in (before | after).items():
                difference = Difference(before.get(id), after.get(id))
                if difference.classification != "modified" or difference.deltas:
                    counts[f"{record.kind}_{_VERBS[difference.classification]}"] += 1
    return Counts(**counts)
