"""Fast path for pulling a large snapshot: chunks that the merge does not affect are stored as they are."""

from collections.abc import Callable, Iterator

from abhi.batches import batched
from abhi.history import admission, copy_vectors
from abhi.model import line as lines
from abhi.model.kinds import KINDS
from abhi.snapshot import changes, patch
from abhi.snapshot import chunk as chunks
from abhi.snapshot.changes import Change, Changes, no_changes
from abhi.snapshot.snapshot import Snapshot
from abhi.store.protocol import Store

_RECORDS_AT_ONCE = 16_384


def adopt(
    store: Store, theirs: Snapshot, near: Snapshot, merged: Snapshot, adjust: Callable[[Changes], Changes], author: str
) -> Snapshot:
    """Add the records of `theirs` outside `near`, its merged part, to the working graph. Return the new snapshot.

    `merged` is the working graph so far. `theirs` must have been validated. `adjust` may change each batch before it is
    written.
    """
    departures = changes.between(near, merged)  # from theirs
    for batch in _beyond(theirs, near):
        admitted = admission.write(store, adjust(batch), author, "merged")
        copy_vectors.copy_vectors(store, theirs.vectors, admitted)
        for kind in KINDS:
            for id, arriving in batch[kind].items():
                if admitted[kind].get(id) is not arriving:
                    departures[kind][id] = Change(
                        arriving.new, admitted[kind][id].new if id in admitted[kind] else None
                    )
            for id in admitted[kind].keys() - batch[kind].keys():  # a record of ours, which `adjust` has changed
                departures[kind][id] = Change(departures[kind].get(id, admitted[kind][id]).old, admitted[kind][id].new)
    result = patch.apply(theirs, departures)
    for batch_of_chunks in chunks.batches(chunk for listed in result.tree.values() for chunk in listed):
        digests = (chunk.digest for chunk in batch_of_chunks)
        store.objects.put_frames(dict(zip(digests, result.frames(batch_of_chunks), strict=True)))
    return Snapshot(result.tree)


def _beyond(theirs: Snapshot, near: Snapshot) -> Iterator[Changes]:
    for kind in KINDS:
        merged = {lines.key(line).id for line in near.lines(kind)}
        records = ((lines.key(line).id, line) for _, data in theirs.read(kind) for line in chunks.split(data))
        for run in batched(records, _RECORDS_AT_ONCE):
            yield no_changes() | {kind: {id: Change(None, line) for id, line in run if id not in merged}}
