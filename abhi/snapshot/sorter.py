"""Sorting more lines than should be in memory at once, by keeping sorted runs of them compressed."""

import heapq
from collections.abc import Iterator

from abhi import limits, zstd
from abhi.batches import batched
from abhi.snapshot import chunk as chunks

RUN_BYTES = 4 * limits.MIB
_BLOCK_LINES = 256  # reading holds one block of each run unpacked


class Sorter:
    """Collects lines with `add`, and yields them in sorted order when iterated."""

    def __init__(self) -> None:
        self._runs: list[list[bytes]] = []
        self._waiting: list[bytes] = []
        self._size = 0

    def add(self, line: bytes) -> None:
        self._waiting.append(line)
        self._size += len(line)
        if self._size >= RUN_BYTES:
            blocks = map(chunks.join, batched(sorted(self._waiting), _BLOCK_LINES))
            self._runs.append([zstd.compress(block, level=1) for block in blocks])
            self._waiting, self._size = [], 0

    def __iter__(self) -> Iterator[bytes]:
        return heapq.merge(sorted(self._waiting), *map(_unpacked, self._runs))


def _unpacked(run: list[bytes]) -> Iterator[bytes]:
    for block in run:
        yield from chunks.split(zstd.decompress(block))
