"""Changes between snapshots: finding them and applying them, at a cost that follows their size."""

import heapq
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from abhi.errors import DamagedError, WaggleError
from abhi.model import shapes
from abhi.model.kinds import KINDS, Kind
from abhi.snapshot import chunk as chunks
from abhi.snapshot.chunk import Chunk
from abhi.snapshot.snapshot import Snapshot

_LINES_AT_ONCE = 4096


class Change(NamedTuple):
    """A record's line before and after. None means that the record is absent, which is not the same as deleted."""

    old: bytes | None
    new: bytes | None


Changes = dict[Kind, dict[str, Change]]  # every kind, then the record's id


def no_changes() -> Changes:
    return {kind: {} for kind in KINDS}


def between(old: Snapshot, new: Snapshot) -> Changes:
    """The records whose lines differ. Chunks that both hold are never read."""
    changes = no_changes()
    for kind in KINDS:
        alone: tuple[set[bytes], set[bytes]] = set(), set()
        # Walking both sides in order lets equal lines cancel at once, so memory follows the change.
        for _, side, data in heapq.merge(_unshared(kind, old, new, 0), _unshared(kind, new, old, 1)):
            run = set(chunks.ended_lines(data))
            common = run & alone[1 - side]
            alone[1 - side].difference_update(common)
            alone[side].update(run - common)
        before, after = _by_id(kind, old, alone[0]), _by_id(kind, new, alone[1])
        changes[kind] = {id: Change(before.get(id), after.get(id)) for id in before | after}
    return changes


def apply(snapshot: Snapshot, changes: Changes) -> Snapshot:
    """The snapshot after `changes`. Only the chunks that they touch are read and written."""
    tree, fresh = dict(snapshot.tree), dict(snapshot.fresh)
    for kind, by_id in changes.items():
        if by_id:
            gone = [change.old for change in by_id.values() if change.old]
            added = [change.new for change in by_id.values() if change.new]
            tree[kind] = _pack(_patched(snapshot, kind, gone, added), fresh)
    return replace(snapshot, tree=tree, fresh=fresh)


def build(kind: Kind, records: Iterable[bytes], fresh: dict[str, bytes], name: str) -> list[Chunk]:
    """Chunks that hold these lines, which are checked first. Their frames go into `fresh`."""
    return build_sorted(kind, iter(sorted(records)), fresh, name)


def build_sorted(kind: Kind, ordered: Iterator[bytes], fresh: dict[str, bytes], name: str) -> list[Chunk]:
    """As `build`, for lines that come in order. It never holds them all."""

    def pieces() -> Iterator[bytes]:
        rest: list[bytes] = []
        while run := list(islice(ordered, _LINES_AT_ONCE)):
            deque(_checked_ids(kind, name, run), maxlen=0)
            whole, rest = chunks.cut(rest + run)
            yield from whole
        if rest:
            yield chunks.join(rest)

    return _pack(pieces(), fresh)


def _unshared(kind: Kind, snapshot: Snapshot, other: Snapshot, side: int) -> Iterator[tuple[str, int, bytes]]:
    shared = {chunk.digest for chunk in other.tree[kind]}
    for chunk, data in snapshot.read(kind, (chunk for chunk in snapshot.tree[kind] if chunk.digest not in shared)):
        yield chunk.first, side, data


def _by_id(kind: Kind, snapshot: Snapshot, found: set[bytes]) -> dict[str, bytes]:
    """Check the lines, since callers go on to trust them, and key them by id in their order."""
    ordered = sorted(line.removesuffix(b"\n") for line in found)
    by_id = dict(zip(_checked_ids(kind, snapshot.name, ordered), ordered, strict=True))
    if len(by_id) != len(ordered):
        raise DamagedError(f"{snapshot.name} is damaged: two of its {kind} have the same id")
    return by_id


def _checked_ids(kind: Kind, name: str, run: list[bytes]) -> Iterator[str]:
    try:
        for start in range(0, len(run), _LINES_AT_ONCE):
            yield from (record.id for record in shapes.check(kind, chunks.join(run[start : start + _LINES_AT_ONCE])))
    except WaggleError as error:
        raise DamagedError(f"{name} is damaged: in its {kind}, {error}") from None


def _patched(snapshot: Snapshot, kind: Kind, gone: list[bytes], added: list[bytes]) -> Iterator[Chunk | bytes]:
    """The new chunks in order: an untouched one as it is, a changed one as its bytes."""
    old = snapshot.tree[kind]
    firsts = [chunk.first.encode() for chunk in old]
    removed, may_end = set(gone), set(added)
    arrivals: dict[int, list[bytes]] = defaultdict(list)
    for line in added:
        arrivals[max(bisect_right(firsts, line) - 1, 0)].append(line)
    touched = arrivals.keys() | {bisect_right(firsts, line) - 1 for line in gone}
    reader = snapshot.read(kind, (chunk for index, chunk in enumerate(old) if index in touched))

    rest: list[bytes] = []  # lines that no chunk boundary has followed yet
    for index in range(len(old) or 1):
        if index not in touched and not rest and old:
            yield old[index]
            continue
        held = chunks.split(next(reader if index in touched else snapshot.read(kind, [old[index]]))[1]) if old else []
        may_end.update(held[-1:])
        run = [line for line in held if line not in removed] + arrivals.pop(index, [])
        run.sort()
        for start in range(0, len(run), _LINES_AT_ONCE):
            whole, rest = chunks.cut(rest + run[start : start + _LINES_AT_ONCE], may_end)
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
