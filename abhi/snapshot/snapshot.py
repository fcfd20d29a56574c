"""A snapshot, and the ways to read one. Every chunk is checked against its digest as it is read."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from msgspec import Struct, field

from abhi import background, canonical
from abhi.errors import DamagedError
from abhi.model import line as lines
from abhi.model import shapes
from abhi.model.kinds import Kind
from abhi.snapshot import chunk as chunks
from abhi.snapshot import tree as trees
from abhi.snapshot.chunk import Chunk
from abhi.snapshot.vectors import Held, Vectors

ReadFrames = Callable[[Sequence[str]], list[bytes]]  # by digest; a missing frame is empty


class Snapshot(Struct, frozen=True):
    tree: trees.Tree = field(default_factory=trees.empty)
    stored: ReadFrames | None = None
    fresh: Mapping[str, bytes] = {}  # frames that exist only in memory
    vectors: Vectors = field(default_factory=Held)
    name: str = "the snapshot"  # for messages

    @property
    def root(self) -> str:
        return trees.encode(self.tree)[0]

    @property
    def content_hash(self) -> str:
        return f"sha256:{self.root}"

    def frames(self, wanted: Sequence[Chunk]) -> list[bytes]:
        """Compressed chunks as they are kept, unchecked."""
        elsewhere = [chunk.digest for chunk in wanted if chunk.digest not in self.fresh]
        stored = iter(self.stored(elsewhere) if self.stored and elsewhere else ())
        return [self.fresh.get(chunk.digest) or next(stored) for chunk in wanted]

    def salvage(self, wanted: Iterable[Chunk]) -> Iterator[tuple[Chunk, bytes | None]]:
        """Each chunk with its lines, or with None if it is damaged. Another thread unpacks one batch ahead."""
        ahead: list[tuple[list[Chunk], Callable[[], list[bytes]]]] = []
        for batch in chunks.batches(wanted):
            ahead.append((batch, background.start(partial(chunks.decompress, batch, self.frames(batch)))))
            if len(ahead) > 1:
                yield from _checked(*ahead.pop(0))
        for last in ahead:
            yield from _checked(*last)

    def read(self, kind: Kind, wanted: Iterable[Chunk] | None = None) -> Iterator[tuple[Chunk, bytes]]:
        """Each chunk of a kind, or each of `wanted`, with its lines."""
        for chunk, data in self.salvage(self.tree[kind] if wanted is None else wanted):
            if data is None:
                raise DamagedError(
                    f"{self.name} is damaged: {kind} chunk {chunk.digest[:12]} does not match its hash",
                    "`waggle fsck` lists the damage",
                )
            yield chunk, data

    def lines(self, kind: Kind) -> Iterator[bytes]:
        for _, data in self.read(kind):
            shapes.decode(kind, data, self.name)
            yield from chunks.split(data)

    def lines_with(self, kind: Kind, needles: Sequence[bytes]) -> Iterator[bytes]:
        """The lines that hold any of these byte strings. Only they are parsed, to check their types."""
        for _, data in self.read(kind):
            if held := [needle for needle in needles if needle in data]:
                run = [line for line in chunks.split(data) if any(needle in line for needle in held)]
                shapes.decode(kind, chunks.join(run), self.name)
                yield from run

    def find(self, kind: Kind, ids: Iterable[str]) -> dict[str, bytes]:
        """The lines of the records with these ids. The search starts at the newest, and stops when it has all."""
        missing, found = set(ids), {}
        for _, data in self.read(kind, reversed(self.tree[kind])) if missing else ():
            try:
                held = [key.id for key in lines.keys(data)]
            except canonical.MALFORMED as error:
                raise DamagedError(f"{self.name} is damaged: one of its {kind} is malformed: {error}") from None
            if wanted := missing.intersection(held):
                run = chunks.split(data)
                found.update({id: run[held.index(id)] for id in wanted})
                missing -= wanted
                if not missing:
                    break
        return found


def _checked(batch: list[Chunk], unpacked: Callable[[], list[bytes]]) -> Iterator[tuple[Chunk, bytes | None]]:
    for chunk, data in zip(batch, unpacked(), strict=True):
        yield chunk, data if data and canonical.digest(data) == chunk.digest else None
