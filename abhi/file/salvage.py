"""Recovering the intact chunks of a damaged schema-3 file, even with its index and its end gone."""

import re
from collections.abc import Iterator
from itertools import pairwise

import zstandard
from msgspec import Struct

from abhi.errors import WaggleError
from abhi.file.schema3 import records_member
from abhi.model import shapes
from abhi.model.kinds import KINDS, Kind
from abhi.snapshot import changes
from abhi.snapshot import chunk as chunks
from abhi.snapshot.snapshot import Snapshot

_FRAME = re.compile(re.escape(zstandard.FRAME_HEADER))
_FIELDS: dict[Kind, bytes] = {  # tells a chunk's kind when the member's own name is lost
    "edges": b'"source_id":',
    "transcripts": b'"transcript_text":',
    "context_window_edges": b'"source_window_id":',
    "context_windows": b'"repo_id":',
    "nodes": b'"content":',
    "repos": b'"name":',
}


class Loss(Struct, frozen=True):
    kind: Kind
    after: str  # the creation time of the last intact record before the gap; empty at the start
    before: str  # and of the first one after it; empty at the end

    def __str__(self) -> str:
        bounds = [f"{word} {time}" for word, time in (("after", self.after), ("before", self.before)) if time]
        return f"{self.kind} created {' and '.join(bounds)}" if bounds else f"all {self.kind}, if there were any"


def salvage(name: str, data: bytes) -> tuple[Snapshot, list[Loss]]:
    """Every frame that unpacks, passes its checksum and holds sound records, and the gaps between them."""
    places = sorted((data.find(records_member(kind).encode()), kind) for kind in KINDS)
    directory = data.find(b"PK\x01\x02", max(0, len(data) - 4096))
    named = [(at, kind) for at, kind in places if at >= 0 and not 0 <= directory <= at]
    found: dict[Kind, list[tuple[int, int, list[shapes.Shaped[shapes.Shape]], list[bytes]]]] = {
        kind: [] for kind in KINDS
    }
    for start, stop, plain in _frames(data):
        kind = _kind_of(plain, start, named)
        try:
            if kind:
                found[kind].append((start, stop, shapes.check(kind, plain), chunks.split(plain)))
        except WaggleError:
            continue

    fresh: dict[str, bytes] = {}
    tree, name_places = {}, {kind: at for at, kind in named}
    losses: list[Loss] = []
    for kind, pieces in found.items():
        by_id = {record.id: line for _, _, records, run in pieces for record, line in zip(records, run, strict=True)}
        tree[kind] = changes.build(kind, by_id.values(), fresh, name)
        spans = [(start, stop, records[0].created, records[-1].created) for start, stop, records, _ in pieces]
        losses += _gaps(kind, spans, data, name_places.get(kind))
    return Snapshot(tree, fresh=fresh, name=name), losses


def _frames(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    view, done = memoryview(data), 0
    for start in (match.start() for match in _FRAME.finditer(data)):
        try:
            header = zstandard.get_frame_parameters(view[start : start + 18])
            if start < done or not (header.has_checksum and 0 < header.content_size <= chunks.MAX_BYTES):
                continue
            unpacker = zstandard.ZstdDecompressor().decompressobj()
            packed = view[start : start + header.content_size + 1024]  # no frame is much larger than its content
            plain = unpacker.decompress(packed)
        except zstandard.ZstdError:
            continue
        if unpacker.eof:
            done = start + len(packed) - len(unpacker.unused_data)
            yield start, done, plain


def _kind_of(plain: bytes, start: int, named: list[tuple[int, Kind]]) -> Kind | None:
    if not plain.startswith(b'["'):
        return None  # the index
    before = [kind for at, kind in named if at < start]
    following = KINDS[KINDS.index(before[-1]) + 1 :][:1] if before else KINDS
    if before and {*following} <= {kind for _, kind in named}:
        return before[-1]
    return next((kind for kind, field in _FIELDS.items() if field in plain), before[-1] if before else None)


def _gaps(kind: Kind, spans: list[tuple[int, int, str, str]], data: bytes, name_at: int | None) -> Iterator[Loss]:
    """A member's frames follow its name, and each other, without a byte between, and a ZIP marker follows them."""
    first = (
        None
        if name_at is None
        else name_at + len(records_member(kind)) + int.from_bytes(data[name_at - 2 : name_at], "little")
    )
    edges = [(0, first, "", ""), *spans]
    for (_, stop, _, after), (start, _, before, _) in pairwise(edges):
        if stop != start:
            yield Loss(kind, after, before)
    _, stop, _, after = edges[-1]
    if stop is None or not data.startswith(b"PK", stop):
        yield Loss(kind, after, "")
