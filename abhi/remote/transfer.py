"""Packing a chunk's vectors for transfer, and storing received chunks so that they are not fetched again."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from abhi import limits, zstd
from abhi.errors import DamagedError
from abhi.model import line as lines
from abhi.model import schema
from abhi.model.kinds import KINDS, TEXT_FIELD, Kind
from abhi.model.visible import visible_records
from abhi.remote.wire import ChunkPayload
from abhi.snapshot import chunk as chunks
from abhi.snapshot.chunk import Chunk
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.tree import Tree
from abhi.snapshot.vectors import ChainedVectors, MemoryVectors, Model, Vectors, text_key
from abhi.store.protocol import Store


class _Rows(Struct, frozen=True, array_like=True):
    """One model's vectors for a chunk: a row for each of its texts, in order, so no other text's vector can be sent."""

    model: str
    dim: Annotated[int, Meta(ge=1, le=limits.VECTOR_DIMENSIONS)]
    rows: list[bytes | None]


def pack_vectors(kind: Kind, data: bytes, vectors: Vectors) -> bytes:
    keys = _text_keys(kind, data)
    sets = [_Rows(model.name, model.dim, rows) for model in vectors.models() if any(rows := vectors.get(model, keys))]
    return chunks.compress([msgspec.msgpack.encode(sets)])[0] if sets else b""


def _unpack_vectors(kind: Kind, data: bytes, frame: bytes) -> dict[Model, dict[bytes, bytes]]:
    if not frame:
        return {}
    keys = _text_keys(kind, data)
    try:
        sets = msgspec.msgpack.decode(inflate(frame), type=list[_Rows])
    except msgspec.DecodeError:
        raise DamagedError("a chunk's vectors are altered") from None
    if any(len(one.rows) != len(keys) or any(row and len(row) != one.dim for row in one.rows) for one in sets):
        raise DamagedError("a chunk's vectors do not fit it")
    return {
        Model(one.model, one.dim): {key: row for key, row in zip(keys, one.rows, strict=True) if row} for one in sets
    }


def inflate(frame: bytes) -> bytes:
    """Decompress a frame. Return empty bytes if it is broken or too large."""
    try:
        return zstd.decompress(frame) if 0 < zstd.content_size(frame) <= limits.MANIFEST_BYTES else b""
    except zstd.ZstdError:
        return b""


class ChunkSink:
    """Where fetched chunks and their vectors go: into the store or, if they must not stay, into memory."""

    def __init__(self, store: Store, *, dry_run: bool) -> None:
        self._store, self._dry_run, self._vectors = store, dry_run, MemoryVectors()
        self.frames: dict[str, bytes] = {}  # those in memory

    def take(self, source: str, arrived: Sequence[tuple[Kind, Chunk, ChunkPayload]]) -> None:
        """Check the chunks, and then keep them all. Raises DamagedError."""
        store, checked = self._store, []
        unchecked = Snapshot(fresh={chunk.digest: payload.frame for _, chunk, payload in arrived})
        unpacked = unchecked.read_or_none(chunk for _, chunk, _ in arrived)
        for (kind, chunk, payload), (_, data) in zip(arrived, unpacked, strict=True):
            if data is None:
                raise DamagedError(f"{kind} chunk {chunk.digest[:12]} from {source} does not match its hash")
            schema.decode(kind, data, source)
            checked.append((kind, data, {chunk.digest: payload.frame}, _unpack_vectors(kind, data, payload.vectors)))
        with nullcontext() if self._dry_run else store.writing():
            for kind, data, frame, vectors in checked:
                keep = not self._dry_run and _may_keep(store, kind, data)
                (store.objects.put_frames if keep else self.frames.update)(frame)
                for model, rows in vectors.items():
                    (store.vectors if keep else self._vectors).put(model, rows)

    def snapshot(self, tree: Tree, name: str) -> Snapshot:
        return Snapshot(
            tree, self._store.objects.frames, self.frames, ChainedVectors(self._vectors, self._store.vectors), name
        )


def _may_keep(store: Store, kind: Kind, data: bytes) -> bool:
    """Whether a chunk may be stored: not if it has another form of a local record, which may hold purged text."""
    ids = [key.id for key in lines.keys(data)]
    return set(chunks.split(data)).issuperset(store.graph.lines(kind, ids).values())


def keep_chunks(store: Store, snapshot: Snapshot, digests: set[str]) -> None:
    """Store those of these chunks of the snapshot that may be kept."""
    with store.writing():
        for kind in KINDS:
            for chunk, data in snapshot.read(kind, (one for one in snapshot.tree[kind] if one.digest in digests)):
                if _may_keep(store, kind, data):
                    store.objects.put_frames({chunk.digest: snapshot.frames([chunk])[0]})


def _text_keys(kind: Kind, data: bytes) -> list[bytes]:
    shown = (
        (record for line in chunks.split(data) for record in visible_records(kind, line)) if kind in TEXT_FIELD else ()
    )
    return [text_key(record.text) for record in shown if record.kind == kind]
