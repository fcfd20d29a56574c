"""Chunks: runs of sorted lines, compressed and named by their digest. A hash of each id decides where they end."""

import io
import zlib
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Annotated

from msgspec import Meta, Struct

from abhi import canonical, limits, zstd
from abhi.model import line as lines

RECORDS = 64  # on average
FULL_BYTES = limits.MIB  # a chunk also ends once it is this large
MAX_BYTES = FULL_BYTES + limits.LINE_BYTES + 1
LEVEL = 3
_BATCH_BYTES = 2 * limits.MIB
_EMPTY_BLOCK = bytes(3)  # the header of a raw block of no bytes (RFC 8878, 3.1.1.2)


class Chunk(Struct, frozen=True, gc=False, array_like=True):
    """A reference to a chunk. Its content is stored apart, as a zstd frame."""

    digest: str
    first: str  # the sort key of its first line
    size: Annotated[int, Meta(ge=1, le=MAX_BYTES)]  # before compression


def remainders(ids: Iterable[str]) -> list[int]:
    """Return each id's hash modulo RECORDS. A line whose remainder is zero ends a chunk."""
    return [number % RECORDS for number in map(zlib.crc32, map(str.encode, ids))]


def cut(run: list[bytes], may_end: Container[bytes] | None = None) -> tuple[list[bytes], list[bytes]]:
    """Split sorted lines into complete chunks, and return those with the lines left over.

    A line outside `may_end` is known to have been in the middle of a chunk, so its id need not be read.
    """
    asked = run if may_end is None else [line for line in run if line in may_end]
    numbers = remainders(lines.key(line).id for line in asked)
    ending = {line for line, number in zip(asked, numbers, strict=True) if not number}
    whole = []
    start = size = 0
    for stop, line in enumerate(run, start=1):
        size += len(line) + 1
        if size >= FULL_BYTES or line in ending:
            whole.append(join(run[start:stop]))
            start, size = stop, 0
    return whole, run[start:]


def join(run: list[bytes]) -> bytes:
    """Return lines as a chunk's bytes, each ending in a line feed."""
    return b"\n".join([*run, b""])


def split(data: bytes) -> list[bytes]:
    """Return a chunk's lines, without their line feeds."""
    return data.split(b"\n")[:-1]


def ended_lines(data: bytes) -> list[bytes]:
    """The lines with their line feeds. This is three times as fast as `split`."""
    return io.BytesIO(data).readlines()


def describe(data: bytes) -> Chunk:
    """Return the reference to the chunk with this content."""
    return Chunk(canonical.digest(data), lines.sort_key(data[: data.index(b"\n")]), len(data))


def batches(chunks: Iterable[Chunk]) -> Iterator[list[Chunk]]:
    """Group chunks into batches that are worth one query or write, and small enough to stay in cache."""
    batch: list[Chunk] = []
    size = 0
    for chunk in chunks:
        batch.append(chunk)
        size += chunk.size
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def compress(datas: Sequence[bytes]) -> list[bytes]:
    """Return one zstd frame for each input."""
    return zstd.compress_all(datas, LEVEL)


def padded(chunk: Chunk, frame: bytes) -> bytes:
    """The frame, with empty blocks added if it is so small that a reader would take it for a decompression bomb."""
    shortfall = chunk.size // limits.EXPANSION_RATIO + 1 - len(frame)
    if shortfall <= 0:
        return frame
    try:
        header = zstd.header_size(frame)
    except zstd.ZstdError:  # missing or damaged, which `unpack` reports
        return frame
    return frame[:header] + _EMPTY_BLOCK * (shortfall // len(_EMPTY_BLOCK) + 1) + frame[header:]


def unpack(chunk: Chunk, frame: bytes) -> bytes | None:
    """The chunk's lines, or None if the frame does not hold exactly them."""
    try:
        data = zstd.decompress(frame, chunk.size)
    except zstd.ZstdError:
        return None
    return data if len(data) == chunk.size and canonical.digest(data) == chunk.digest else None
