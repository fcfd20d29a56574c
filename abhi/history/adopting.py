"""The first pull into an empty memory. There is nothing to merge, so chunks are taken as they are, a few at a time."""

from itertools import islice

from abhi.history import commits, incoming, operations, purged, refs
from abhi.model import line as lines
from abhi.model.kinds import KINDS
from abhi.snapshot import chunk as chunks
from abhi.snapshot.changes import Change, no_changes
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Commit
from abhi.store.protocol import Store

_RECORDS_AT_ONCE = 16_384


def is_untouched(store: Store) -> bool:
    """Whether nothing was ever committed or purged here, and nothing is pending."""
    has_purged = any(map(store.settings.under, (purged.PURGED, purged.CLEANED)))  # only a merge keeps that out
    return not (refs.head(store) or store.graph.has_pending() or store.objects.commit_ids() or has_purged)


def adopt(store: Store, snapshot: Snapshot, author: str, message: str) -> Commit:
    """Make a snapshot that has passed a survey the working graph and its first commit."""
    operations.begin(store, "pull", "reset")
    for kind in KINDS:
        for batch in chunks.batches(snapshot.tree[kind]):
            store.objects.put_frames(dict(zip((chunk.digest for chunk in batch), snapshot.frames(batch), strict=True)))
        records = (line for _, data in snapshot.read(kind) for line in chunks.split(data))
        while run := list(islice(records, _RECORDS_AT_ONCE)):
            found = no_changes()
            found[kind] = {lines.key(line).id: Change(None, line) for line in run}
            store.graph.write(found, committed=True)
            incoming.copy_vectors(store, snapshot.vectors, found)
    return commits.record(store, Snapshot(snapshot.tree), author, message, [])
