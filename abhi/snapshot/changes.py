"""Finding the changes between snapshots, at a cost that follows their size."""

import heapq
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import compress, count, filterfalse, groupby
from operator import itemgetter, ne
from typing import NamedTuple

from abhi import background
from abhi.batches import batched
from abhi.errors import DamagedError, WaggleError
from abhi.model import schema
from abhi.model.kinds import EDGES, KINDS, Kind
from abhi.snapshot import chunk as chunks
from abhi.snapshot.chunk import Chunk
from abhi.snapshot.snapshot import Snapshot, worth_a_process

LINES_AT_ONCE = 4096


class Change(NamedTuple):
    """A record's line before and after. None means that the record is absent, which is not the same as deleted."""

    old: bytes | None
    new: bytes | None


Changes = dict[Kind, dict[str, Change]]  # every kind, then the record's id
ById = dict[str, bytes]


def no_changes() -> Changes:
    return {kind: {} for kind in KINDS}


def between(old: Snapshot, new: Snapshot) -> Changes:
    """Return the records whose lines differ. Chunks that both snapshots share are never read."""
    apart = {
        kind: (_unshared(old.tree[kind], new.tree[kind]), _unshared(new.tree[kind], old.tree[kind])) for kind in KINDS
    }
    removed, added = apart[EDGES]
    if not worth_a_process(removed + added):
        return {kind: _paired(*_differing(kind, old, new, *apart[kind])) for kind in KINDS}
    with background.process(
        partial(_differing, EDGES, old.detached(removed), new.detached(added), removed, added)
    ) as edges:
        found = {kind: _differing(kind, old, new, *apart[kind]) for kind in KINDS if kind != EDGES}
        return {kind: _paired(*(edges() if kind == EDGES else found[kind])) for kind in KINDS}


def _unshared(listed: list[Chunk], others: list[Chunk]) -> list[Chunk]:
    shared = {chunk.digest for chunk in others}
    return [chunk for chunk in listed if chunk.digest not in shared]


def _differing(
    kind: Kind, old: Snapshot, new: Snapshot, old_chunks: list[Chunk], new_chunks: list[Chunk]
) -> tuple[ById, ById]:
    """The lines that only the old chunks hold, and those that only the new ones do."""
    removed: set[bytes] = set()
    added: set[bytes] = set()
    # Walking both sides in order lets equal lines cancel at once, so memory follows the change.
    walk = heapq.merge(
        ((chunk.first, 0, data) for chunk, data in old.read(kind, old_chunks)),
        ((chunk.first, 1, data) for chunk, data in new.read(kind, new_chunks)),
    )
    for _, starting_alike in groupby(walk, key=itemgetter(0)):
        runs: tuple[list[bytes], list[bytes]] = [], []
        for _, side, data in starting_alike:
            runs[side].extend(chunks.ended_lines(data))
        for run, own, other in zip(_without_equal_ends(*runs), (removed, added), (added, removed), strict=True):
            common = other.intersection(run)
            other -= common
            own.update(filterfalse(common.__contains__, run))
    return _by_id(kind, old, removed), _by_id(kind, new, added)


def _paired(before: ById, after: ById) -> dict[str, Change]:
    return {id: Change(before.get(id), after.get(id)) for id in before | after}


def _without_equal_ends(old: list[bytes], new: list[bytes]) -> tuple[list[bytes], list[bytes]]:
    """Strip the lines that both runs start or end with.

    Most changed chunks differ in one line, and comparing lines costs a tenth of hashing them.
    """

    def equal(ours: Iterable[bytes], theirs: Iterable[bytes]) -> int:
        return next(compress(count(), map(ne, ours, theirs)), min(len(old), len(new)))

    head = equal(old, new)
    old, new = old[head:], new[head:]
    tail = equal(reversed(old), reversed(new))
    return old[: len(old) - tail], new[: len(new) - tail]


def _by_id(kind: Kind, snapshot: Snapshot, found: set[bytes]) -> ById:
    """Check the lines, since callers go on to trust them, and key them by id in their order."""
    ordered = sorted(line.removesuffix(b"\n") for line in found)
    by_id = dict(zip(checked_ids(kind, snapshot.name, ordered), ordered, strict=True))
    if len(by_id) != len(ordered):
        raise DamagedError(f"{snapshot.name} is damaged: two of its {kind} have the same id")
    return by_id


def checked_ids(kind: Kind, name: str, run: list[bytes]) -> Iterator[str]:
    """Validate lines and yield their ids. Raise DamagedError if one is malformed."""
    try:
        for part in batched(run, LINES_AT_ONCE):
            yield from (record.id for record in schema.check(kind, chunks.join(part)))
    except WaggleError as error:
        raise DamagedError(f"{name} is damaged: in its {kind}, {error}") from None
