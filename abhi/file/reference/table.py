"""One member of a schema-2 file: rows in order of id, which are read twice and may not fit in memory."""

import base64
import heapq
import os
from collections.abc import Iterable, Iterator, Set
from itertools import islice
from typing import TypeVar

import msgspec
import zstandard
from msgspec import Struct

from abhi.file.reference.importer import model_id
from abhi.file.reference.schema2 import canonical_json
from abhi.model.kinds import TEXT_FIELD, Fields, Kind
from abhi.snapshot.vectors import Model, Vectors, text_key, unit_rows

T = TypeVar("T")
_Row = tuple[str, bytes, bytes]  # its id, the key of its vector if it has one, and its line

_RUN_ROWS = 4096  # sorted at once
_BATCH_ROWS = 256  # compressed, and written, at once
_unpack = msgspec.msgpack.Decoder(list[_Row]).decode


class Embedding(Struct, frozen=True):
    """The vectors that go into the file. Schema 2 holds those of one model."""

    vectors: Vectors
    model: Model
    keys: Set[bytes]  # of the texts that have one


def main_embedding(vectors: Vectors, text_keys: list[bytes]) -> Embedding | None:
    """The model that covers the most texts."""
    found = []
    for model in vectors.models():
        keys: set[bytes] = set()
        for batch in _batched(text_keys, _RUN_ROWS):
            keys.update(key for key, vector in zip(batch, vectors.get(model, batch), strict=True) if vector)
        if keys:
            found.append(Embedding(vectors, model, keys))
    return max(found, key=lambda embedding: len(embedding.keys), default=None)


class Table:
    """Rows wait in sorted, compressed runs, with a placeholder for each vector, which would be most of their size."""

    def __init__(self, kind: Kind, rows: Iterable[Fields], embedding: Embedding | None) -> None:
        self._kind, self._embedding = kind, embedding
        self._placeholder = os.urandom(16).hex()  # random, so that no memory holds it
        self._runs: list[list[bytes]] = []
        self.count = 0
        for run in _batched(map(self._encoded, rows), _RUN_ROWS):
            self.count += len(run)
            self._runs.append([*map(_packed, _batched(sorted(run), _BATCH_ROWS))])

    def blocks(self) -> Iterator[bytes]:
        """The member's lines, in canonical form."""
        for batch in _batched(heapq.merge(*map(_rows_of, self._runs)), _BATCH_ROWS):
            vectors = iter(self._base64_vectors([key for _, key, _ in batch if key]))
            placeholder = self._placeholder.encode()
            yield b"".join(line.replace(placeholder, next(vectors)) if key else line for _, key, line in batch)

    def _encoded(self, row: Fields) -> _Row:
        key = b""
        if self._kind in TEXT_FIELD:
            row.update(embedding_b64="", embedding_dim=0, embedding_model_id="")
            if self._embedding and (wanted := text_key(row[TEXT_FIELD[self._kind]])) in self._embedding.keys:
                key, model = wanted, self._embedding.model
                row.update(
                    embedding_b64=self._placeholder, embedding_dim=model.dim, embedding_model_id=model_id(model.name)
                )
        return row["id"], key, f"{canonical_json(row)}\n".encode()

    def _base64_vectors(self, keys: list[bytes]) -> list[bytes]:
        if not (keys and self._embedding):
            return []
        model = self._embedding.model
        found = [vector or bytes(model.dim) for vector in self._embedding.vectors.get(model, keys)]
        return [base64.b64encode(row.tobytes()) for row in unit_rows(found, model.dim).astype("<f4")]


def _packed(batch: list[_Row]) -> bytes:
    # A copy of the exact size: the compressor's own result keeps its whole buffer.
    return bytes(memoryview(zstandard.compress(msgspec.msgpack.encode(batch))))


def _rows_of(run: list[bytes]) -> Iterator[_Row]:
    for batch in run:
        yield from _unpack(zstandard.decompress(batch))


def _batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch
