"""Changes between snapshots: finding them and applying them, at a cost that follows their size."""

import heapq
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import compress, count, filterfalse, groupby
from operator import itemgetter, ne
from typing import NamedTuple

from msgspec.structs import replace

from abhi import background
from abhi.batches import batched
from abhi.errors import DamagedError, WaggleError
from abhi.model import line as lines
from abhi.model import shapes
from abhi.model.kinds import EDGES, KINDS, Kind
from abhi.snapshot import chunk as chunks
from abhi.snapshot.chunk import Chunk
from abhi.snapshot.snapshot import Snapshot, worth_a_process
from abhi.snapshot.tree import Tree

_LINES_AT_ONCE = 4096


class Change(NamedTuple):
    """A record's line before and after. None means that the record is absent, which is not the same as deleted."""

    old: bytes | None
    new: bytes | None


Changes = dict[Kind, dict[str, Change]]  # every kind, then the record's id
ById = dict[str, bytes]


def no_changes() -> Changes:
    return {kind: {} for kind in KINDS}


def between(old: Snapshot, new: Snapshot) -> Changes:
    """The records whose lines differ. Chunks that both hold are never read."""
    apart = {
        kind: (_unshared(old.tree[kind], new.tree[kind]), _unshared(new.tree[kind], old.tree[kind])) for kind in KINDS
    }
    gone, come = apart[EDGES]
    if not worth_a_process(gone + come):
        return {kind: _paired(*_differing(kind, old, new, *apart[kind])) for kind in KINDS}
    with background.process(partial(_differing, EDGES, old.detached(gone), new.detached(come), gone, come)) as edges:
        found = {kind: _differing(kind, old, new, *apart[kind]) for kind in KINDS if kind != EDGES}
        return {kind: _paired(*(edges() if kind == EDGES else found[kind])) for kind in KINDS}


def apply(snapshot: Snapshot, changes: Changes) -> Snapshot:
    """The snapshot after `changes`. Only the chunks that they touch are read and written."""
    tree, fresh = dict(snapshot.tree), dict(snapshot.fresh)
    for kind, by_id in changes.items():
        if by_id:
            gone = [change.old for change in by_id.values() if change.old]
            added = [change.new for change in by_id.values() if change.new]
            tree[kind] = _pack(_patched(snapshot, kind, gone, added), fresh)
    return replace(snapshot, tree=tree, fresh=fresh)


@contextmanager
def applying(snapshot: Snapshot, changes: Changes) -> Iterator[Callable[[], Snapshot]]:
    """As `apply`, on another core while the block runs, if that is worth it. Yields a function that waits for it."""
    wanted = []
    for kind, by_id in changes.items():
        listed = snapshot.tree[kind]
        touched = _places(listed, (line for change in by_id.values() for line in change if line))
        wanted += [listed[at] for at in sorted(set(touched)) if listed]
        # A chunk that loses its last line runs on into the next.
        ended = (old for old, _ in by_id.values() if old and not chunks.remainders([lines.key(old).id])[0])
        wanted += [chunk for at in _places(listed, ended) for chunk in listed[at + 1 : at + 2]]
    if not worth_a_process(wanted):
        yield partial(apply, snapshot, changes)
        return
    detached = snapshot.detached(wanted)

    def patch() -> tuple[Tree, dict[str, bytes]] | None:
        with suppress(DamagedError):  # or it ran on further still
            patched = apply(detached, changes)
            return patched.tree, {
                digest: patched.fresh[digest] for digest in patched.fresh.keys() - detached.fresh.keys()
            }
        return None

    def wait() -> Snapshot:
        if made := patched():
            return replace(snapshot, tree=made[0], fresh={**snapshot.fresh, **made[1]})
        return apply(snapshot, changes)

    with background.process(patch) as patched:
        yield wait


def build(kind: Kind, records: Iterable[bytes], fresh: dict[str, bytes], name: str) -> list[Chunk]:
    """Chunks that hold these lines, which are checked first. Their frames go into `fresh`."""
    return build_sorted(kind, iter(sorted(records)), fresh, name)


def build_sorted(kind: Kind, ordered: Iterator[bytes], fresh: dict[str, bytes], name: str) -> list[Chunk]:
    """As `build`, for lines that come in order. It never holds them all."""

    def pieces() -> Iterator[bytes]:
        rest: list[bytes] = []
        for run in batched(ordered, _LINES_AT_ONCE):
            deque(_checked_ids(kind, name, run), maxlen=0)
            whole, rest = chunks.cut(rest + run)
            yield from whole
        if rest:
            yield chunks.join(rest)

    return _pack(pieces(), fresh)


def _unshared(listed: list[Chunk], others: list[Chunk]) -> list[Chunk]:
    shared = {chunk.digest for chunk in others}
    return [chunk for chunk in listed if chunk.digest not in shared]


def _differing(
    kind: Kind, old: Snapshot, new: Snapshot, old_chunks: list[Chunk], new_chunks: list[Chunk]
) -> tuple[ById, ById]:
    """The lines that only the old chunks hold, and those that only the new ones do."""
    gone: set[bytes] = set()
    come: set[bytes] = set()
    # Walking both sides in order lets equal lines cancel at once, so memory follows the change.
    walk = heapq.merge(
        ((chunk.first, 0, data) for chunk, data in old.read(kind, old_chunks)),
        ((chunk.first, 1, data) for chunk, data in new.read(kind, new_chunks)),
    )
    for _, starting_alike in groupby(walk, key=itemgetter(0)):
        runs: tuple[list[bytes], list[bytes]] = [], []
        for _, side, data in starting_alike:
            runs[side].extend(chunks.ended_lines(data))
        for run, own, other in zip(_without_equal_ends(*runs), (gone, come), (come, gone), strict=True):
            common = other.intersection(run)
            other -= common
            own.update(filterfalse(common.__contains__, run))
    return _by_id(kind, old, gone), _by_id(kind, new, come)


def _paired(before: ById, after: ById) -> dict[str, Change]:
    return {id: Change(before.get(id), after.get(id)) for id in before | after}


def _without_equal_ends(old: list[bytes], new: list[bytes]) -> tuple[list[bytes], list[bytes]]:
    """Most changed chunks differ in one line, and comparing lines costs a tenth of hashing them."""

    def equal(ours: Iterable[bytes], theirs: Iterable[bytes]) -> int:
        return next(compress(count(), map(ne, ours, theirs)), min(len(old), len(new)))

    head = equal(old, new)
    old, new = old[head:], new[head:]
    tail = equal(reversed(old), reversed(new))
    return old[: len(old) - tail], new[: len(new) - tail]


def _by_id(kind: Kind, snapshot: Snapshot, found: set[bytes]) -> ById:
    """Check the lines, since callers go on to trust them, and key them by id in their order."""
    ordered = sorted(line.removesuffix(b"\n") for line in found)
    by_id = dict(zip(_checked_ids(kind, snapshot.name, ordered), ordered, strict=True))
    if len(by_id) != len(ordered):
        raise DamagedError(f"{snapshot.name} is damaged: two of its {kind} have the same id")
    return by_id


def _checked_ids(kind: Kind, name: str, run: list[bytes]) -> Iterator[str]:
    try:
        for part in batched(run, _LINES_AT_ONCE):
            yield from (record.id for record in shapes.check(kind, chunks.join(part)))
    except WaggleError as error:
        raise DamagedError(f"{name} is damaged: in its {kind}, {error}") from None


def _places(listed: list[Chunk], found: Iterable[bytes]) -> list[int]:
    """The number of the chunk that each line belongs in."""
    firsts = [chunk.first.encode() for chunk in listed]
    return [max(bisect_right(firsts, line) - 1, 0) for line in found]


def _patched(snapshot: Snapshot, kind: Kind, gone: list[bytes], added: list[bytes]) -> Iterator[Chunk | bytes]:
    """The new chunks in order: an untouched one as it is, a changed one as its bytes."""
    old = snapshot.tree[kind]
    removed, may_end = set(gone), set(added)
    arrivals: dict[int, list[bytes]] = defaultdict(list)
    places = _places(old, added + gone)
    for place, line in zip(places, added, strict=False):
        arrivals[place].append(line)
    touched = set(places)
    reader = snapshot.read(kind, (chunk for index, chunk in enumerate(old) if index in touched))

    rest: list[bytes] = []  # lines that no chunk boundary has followed yet
    for index in range(len(old) or 1):
        if index not in touched and not rest and old:
            yield old[index]
            continue
        held = chunks.split(next(reader if index in touched else snapshot.read(kind, [old[index]]))[1]) if old else []
        may_end.update(held[-1:])
        run = [line for line in held if line not in removed] + arrivals.pop(index, [])
        for part in batched(sorted(run), _LINES_AT_ONCE):
            whole, rest = chunks.cut(rest + part, may_end)
            yield from whole
    if rest:
        yield chunks.join(rest)


def _pack(pieces: Iterator[Chunk | bytes], fresh: dict[str, bytes]) -> list[Chunk]:
    listed: list[Chunk] = []
    waiting: dict[str, bytes] = {}

    def flush() -> None:
        fresh.update(zip(waiting, chunks.compress(list(waiting.values())), strict=True))
        waiting.clear()

    for piece in pieces:
        listed.append(piece if isinstance(piece, Chunk) else chunks.describe(piece))
        if isinstance(piece, bytes) and listed[-1].digest not in fresh:
            waiting[listed[-1].digest] = piece
            if len(waiting) >= 128:
                flush()
    flush()
    return listed
