"""Recovering the intact chunks of a damaged schema-3 file, even with its index and its end gone."""

import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from abhi import zstd
from abhi.errors import WaggleError
from abhi.file.schema3 import records_member
from abhi.model import schema
from abhi.model.kinds import KINDS, Kind, likely_kind
from abhi.snapshot import chunk as chunks
from abhi.snapshot import patch
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.tree import Tree

_FRAME = re.compile(re.escape(zstd.MAGIC))
_ENTRY = rb"PK(?:\x03\x04.{26}|\x01\x02.{42})"  # what precedes a member's name, at its data or in the directory


class Loss(Struct, frozen=True):
    """A gap in the recovered records of one kind, as a range of creation times."""

    kind: Kind
    after: str  # the creation time of the last intact record before the gap; empty at the start
    before: str  # and of the first one after it; empty at the end

    def __str__(self) -> str:
        bounds = [f"{word} {time}" for word, time in (("after", self.after), ("before", self.before)) if time]
        return f"{self.kind} created {' and '.join(bounds)}" if bounds else f"all {self.kind}, if there were any"


class _Piece(Struct, frozen=True):
    """An intact frame: where it lies in the file, and its records."""

    start: int
    stop: int
    first_created: str
    last_created: str
    lines: dict[str, bytes]


def salvage(name: str, data: bytes) -> tuple[Snapshot, list[Loss]]:
    """Return a snapshot of the frames that decompress, pass their checksum and validate, and the gaps between them."""
    named = _member_names(data)
    pieces: dict[Kind, list[_Piece]] = {kind: [] for kind in KINDS}
    for start, stop, plain in _frames(data):
        if kind := _kind_of(plain, start, named):
            with suppress(WaggleError):
                records = schema.check(kind, plain)
                by_id = {record.id: line for record, line in zip(records, chunks.split(plain), strict=True)}
                pieces[kind].append(_Piece(start, stop, records[0].created, records[-1].created, by_id))

    fresh: dict[str, bytes] = {}
    tree: Tree = {}
    losses: list[Loss] = []
    for kind, found in pieces.items():
        by_id = {id: line for piece in found for id, line in piece.lines.items()}
        tree[kind] = patch.build(kind, by_id.values(), fresh, name)
        losses += _gaps(kind, found, data, named.get(kind))
    return Snapshot(tree, fresh=fresh, name=name), losses


def is_archive(data: bytes) -> bool:
    """Whether any trace of a schema-3 file's ZIP structure is left. A database holds frames too, and has none."""
    return any(re.search(_ENTRY + re.escape(records_member(kind).encode()), data, re.DOTALL) for kind in KINDS)


def _member_names(data: bytes) -> dict[Kind, int]:
    """Return the offset of each member's name in its local header, in file order, ignoring the ZIP directory."""
    directory = data.find(b"PK\x01\x02", max(0, len(data) - 4096))
    end = len(data) if directory < 0 else directory
    offsets = sorted((data.find(records_member(kind).encode(), 0, end), kind) for kind in KINDS)
    return {kind: at for at, kind in offsets if at >= 0}


def _frames(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    view, done = memoryview(data), 0
    for start in (match.start() for match in _FRAME.finditer(data)):
        try:
            size = zstd.content_size(view[start : start + 18])
            if start < done or not (zstd.has_checksum(view[start:]) and 0 < size <= chunks.MAX_BYTES):
                continue
            plain, length = zstd.read_frame(view[start : start + size + 1024], size)  # no frame is much larger
        except zstd.ZstdError:
            continue
        done = start + length
        yield start, done, plain


def _kind_of(plain: bytes, start: int, named: dict[Kind, int]) -> Kind | None:
    if not plain.startswith(b'["'):
        return None  # the index
    member = next((kind for kind in reversed(named) if named[kind] < start), None)
    # If the next member's name is lost, the frame may belong to either.
    if member and all(kind in named for kind in KINDS[KINDS.index(member) + 1 :][:1]):
        return member
    return likely_kind(plain) or member


def _gaps(kind: Kind, pieces: list[_Piece], data: bytes, name_at: int | None) -> Iterator[Loss]:
    """Yield the gaps in one member.

    When intact, its frames follow its name back to back, and a ZIP marker ends them.
    """
    expected, after = None, ""
    if name_at is not None:
        extra_field = int.from_bytes(data[name_at - 2 : name_at], "little")
        expected = name_at + len(records_member(kind)) + extra_field
    for piece in pieces:
        if piece.start != expected:
            yield Loss(kind, after, piece.first_created)
        expected, after = piece.stop, piece.last_created
    if expected is None or not data.startswith(b"PK", expected):
        yield Loss(kind, after, "")
