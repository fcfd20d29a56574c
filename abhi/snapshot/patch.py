"""Building a snapshot from lines, or applying changes to one at a cost proportional to the changes."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from msgspec.structs import replace

from abhi import background
from abhi.batches import batched
from abhi.errors import DamagedError
from abhi.model import line as lines
from abhi.model import schema
from abhi.model.kinds import Kind
from abhi.snapshot import chunk as chunks
from abhi.snapshot.changes import LINES_AT_ONCE, Changes, checked_ids
from abhi.snapshot.chunk import Chunk
from abhi.snapshot.snapshot import Snapshot, worth_a_process
from abhi.snapshot.tree import Tree


def apply(snapshot: Snapshot, changes: Changes) -> Snapshot:
    """The snapshot after `changes`. Only the chunks that they touch are read and written."""
    tree, fresh = dict(snapshot.tree), dict(snapshot.fresh)
    for kind, by_id in changes.items():
        if by_id:
            gone = [change.old for change in by_id.values() if change.old]
            added = [change.new for change in by_id.values() if change.new]
            schema.check_sizes(added)
            tree[kind] = _pack(_patched(snapshot, kind, gone, added), fresh)
    return replace(snapshot, tree=tree, fresh=fresh)


@contextmanager
def applying(snapshot: Snapshot, changes: Changes) -> Iterator[Callable[[], Snapshot]]:
    """Fast path for `apply`: run it in a forked process during the block. Yields a function that waits for it."""
    wanted = []
    for kind, by_id in changes.items():
        listed = snapshot.tree[kind]
        touched = _chunk_indexes(listed, (line for change in by_id.values() for line in change if line))
        wanted += [listed[at] for at in sorted(set(touched)) if listed]
        # A chunk that loses its last line runs on into the next.
        ended = (old for old, _ in by_id.values() if old and not chunks.remainders([lines.key(old).id])[0])
        wanted += [chunk for at in _chunk_indexes(listed, ended) for chunk in listed[at + 1 : at + 2]]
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
        for run in batched(ordered, LINES_AT_ONCE):
            deque(checked_ids(kind, name, run), maxlen=0)
            whole, rest = chunks.cut(rest + run)
            yield from whole
        if rest:
            yield chunks.join(rest)

    return _pack(pieces(), fresh)


def _chunk_indexes(listed: list[Chunk], found: Iterable[bytes]) -> list[int]:
    """Return the index of the chunk that each line belongs in."""
    firsts = [chunk.first.encode() for chunk in listed]
    return [max(bisect_right(firsts, line) - 1, 0) for line in found]


def _patched(snapshot: Snapshot, kind: Kind, gone: list[bytes], added: list[bytes]) -> Iterator[Chunk | bytes]:
    """Yield the new chunks in order: a reference for an untouched one, and the bytes of a changed one."""
    old = snapshot.tree[kind]
    removed, may_end = set(gone), set(added)
    added_by_chunk: dict[int, list[bytes]] = defaultdict(list)
    positions = _chunk_indexes(old, added + gone)
    for position, line in zip(positions, added, strict=False):
        added_by_chunk[position].append(line)
    touched = set(positions)
    reader = snapshot.read(kind, (chunk for index, chunk in enumerate(old) if index in touched))

    rest: list[bytes] = []  # lines that no chunk boundary has followed yet
    for index in range(len(old) or 1):
        if index not in touched and not rest and old:
            yield old[index]
            continue
        held = chunks.split(next(reader if index in touched else snapshot.read(kind, [old[index]]))[1]) if old else []
        may_end.update(held[-1:])
        run = [line for line in held if line not in removed] + added_by_chunk.pop(index, [])
        for part in batched(sorted(run), LINES_AT_ONCE):
            whole, rest = chunks.cut(rest + part, may_end)
            yield from whole
    if rest:
        yield chunks.join(rest)


def _pack(pieces: Iterator[Chunk | bytes], fresh: dict[str, bytes]) -> list[Chunk]:
    """Compress new chunks into `fresh`, and return the references to all of them."""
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
