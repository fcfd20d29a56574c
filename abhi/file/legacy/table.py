"""One member of a schema-2 file: rows in order of id, which are read twice and may not fit in memory."""

import base64
import os
from collections.abc import Iterable, Iterator, Set

from msgspec import Struct

from abhi.batches import batched
from abhi.file.legacy.importer import model_id
from abhi.file.legacy.schema2 import canonical_json
from abhi.model.kinds import TEXT_FIELD, Fields, Kind
from abhi.snapshot.chunk import join
from abhi.snapshot.sorter import Sorter
from abhi.snapshot.vectors import Model, Vectors, text_key, unit_rows

_KEYS_AT_ONCE = 4096
_ROWS_AT_ONCE = 256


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
        for batch in batched(text_keys, _KEYS_AT_ONCE):
            keys.update(key for key, vector in zip(batch, vectors.get(model, batch), strict=True) if vector)
        if keys:
            found.append(Embedding(vectors, model, keys))
    return max(found, key=lambda embedding: len(embedding.keys), default=None)


class Table:
    """The sorted rows of one kind.

    Vectors would be most of their size, so each is a placeholder until it is written.
    """

    def __init__(self, kind: Kind, rows: Iterable[Fields], embedding: Embedding | None) -> None:
        self._kind, self._embedding = kind, embedding
        self._placeholder = os.urandom(16).hex()  # random, so that no memory holds it
        self._sorted = Sorter()
        self.count = 0
        for row in rows:
            self._sorted.add(self._encoded(row))
            self.count += 1

    def blocks(self) -> Iterator[bytes]:
        """The member's lines, in canonical form."""
        placeholder = self._placeholder.encode()
        for batch in batched((line.split(b" ", 2) for line in self._sorted), _ROWS_AT_ONCE):
            vectors = iter(self._base64_vectors([bytes.fromhex(key.decode()) for _, key, _ in batch if key]))
            yield join([line.replace(placeholder, next(vectors)) if key else line for _, key, line in batch])

    def _encoded(self, row: Fields) -> bytes:
        """The id and the key of the vector, in hex so that they sort and hold no space, and then the row."""
        key = b""
        if self._kind in TEXT_FIELD:
            row.update(embedding_b64="", embedding_dim=0, embedding_model_id="")
            if self._embedding and (wanted := text_key(row[TEXT_FIELD[self._kind]])) in self._embedding.keys:
                key, model = wanted, self._embedding.model
                row.update(
                    embedding_b64=self._placeholder, embedding_dim=model.dim, embedding_model_id=model_id(model.name)
                )
        return f"{row['id'].encode().hex()} {key.hex()} {canonical_json(row)}".encode()

    def _base64_vectors(self, keys: list[bytes]) -> list[bytes]:
        if not (keys and self._embedding):
            return []
        model = self._embedding.model
        found = [vector or bytes(model.dim) for vector in self._embedding.vectors.get(model, keys)]
        return [base64.b64encode(row.tobytes()) for row in unit_rows(found, model.dim).astype("<f4")]
