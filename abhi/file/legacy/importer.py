"""Building a snapshot from legacy rows, whether they come from a file, a JSON backup or a database."""

import binascii
import heapq
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct, field

from abhi import canonical, limits
from abhi.errors import DamagedError, WaggleError
from abhi.file.legacy import rows
from abhi.model import line as lines
from abhi.model import schema
from abhi.model.kinds import TEXT_FIELD, Fields, Kind
from abhi.model.record import Record, union
from abhi.snapshot import patch, tree
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.sorter import Sorter
from abhi.snapshot.vectors import MemoryVectors, Model, quantise, text_key

_CLASS_PATH = "sentence_transformers.sentence_transformer.model.SentenceTransformer"
_WORD_HASH = "deterministic-v1"
_VECTORS_AT_ONCE = 2048


class Pool(Struct, frozen=True):
    """Frames and vectors in memory. The files of one merge share a pool, since they hold mostly the same."""

    frames: dict[str, bytes] = field(default_factory=dict)
    vectors: MemoryVectors = field(default_factory=MemoryVectors)


class Importer:
    """Converts legacy rows to a snapshot, one kind at a time."""

    def __init__(self, name: str, pool: Pool, *, vectors: bool) -> None:
        self._name, self._pool, self._want_vectors = name, pool, vectors
        self._tree = tree.empty()
        self._vector_count = 0
        self._waiting: dict[tuple[str, int], dict[bytes, bytes]] = defaultdict(dict)

    def add(self, kind: Kind, found: Iterable[Any], whole_lines: Iterable[Any] = ()) -> None:
        """Add all the rows of one kind, and the whole lines that were stored beside them."""
        records = _Records()
        number = 0
        try:
            for number, row in enumerate(found, start=1):  # noqa: B007 (the error names the row)
                if not isinstance(row, dict):
                    raise WaggleError("it is not an object")
                if kind in TEXT_FIELD and (vector := row.get("embedding_b64") or row.get("embedding")):
                    self._vector_count += 1
                    if self._want_vectors:
                        self._keep_vector(row.get(TEXT_FIELD[kind]), vector, row)
                records.add(*rows.to_line(kind, row))
            for value in whole_lines:
                records.add(*rows.checked_line(kind, value))
        except DamagedError:
            raise
        except (WaggleError, *canonical.MALFORMED) as error:
            raise DamagedError(
                f"{self._name} is damaged: record {number} of its {kind} is malformed: {error}"
            ) from None
        self._tree[kind] = patch.build_sorted(kind, records.in_order(kind, self._name), self._pool.frames, self._name)

    def snapshot(self) -> Snapshot:
        for model in list(self._waiting):
            self._quantise(*model)
        return Snapshot(self._tree, fresh=self._pool.frames, vectors=self._pool.vectors, name=self._name)

    def vector_count(self) -> int:
        """How many of the rows so far came with a vector."""
        return self._vector_count

    def _keep_vector(self, text: object, data: object, row: Fields) -> None:
        """A vector is only a cache, so one that cannot be used is left out, to be made again."""
        model = row.get("embedding_model_id")
        try:
            data = binascii.a2b_base64(data) if isinstance(data, str) else data
        except ValueError:
            return
        if not (isinstance(data, bytes) and isinstance(text, str) and model and isinstance(model, str)):
            return
        if data.startswith(b"WEB1") and zlib.crc32(data[4:-4]).to_bytes(4, "little") == data[-4:]:
            data = data[4:-4]
        dim, rest = divmod(len(data), 4)
        if not rest and 0 < dim <= limits.VECTOR_DIMENSIONS and row.get("embedding_dim") in (dim, 0, None):
            self._waiting[model, dim][text_key(text)] = data
            if len(self._waiting[model, dim]) >= _VECTORS_AT_ONCE:
                self._quantise(model, dim)

    def _quantise(self, model_id: str, dim: int) -> None:
        import numpy as np

        waiting = self._waiting.pop((model_id, dim))
        floats = np.frombuffer(b"".join(waiting.values()), "<f4").reshape(-1, dim)
        self._pool.vectors.put(Model(model_name(model_id), dim), dict(zip(waiting, quantise(floats), strict=True)))


def model_name(model_id: str) -> str:
    """Strip the class path that waggle-mcp 0.0.1 appends to a model's name. The vectors do not depend on it."""
    name, _, runner = model_id.rpartition(":")
    return name if name and runner != _WORD_HASH else model_id


def model_id(name: str) -> str:
    """Return a model's name as waggle-mcp 0.0.1 writes it."""
    return name if ":" in name else f"{name}:{_CLASS_PATH}"


class _Records:
    """The lines of one kind. Where an id comes twice, neither row is lost: they become versions of one record."""

    def __init__(self) -> None:
        self._lines = Sorter()
        self._id_hashes: set[int] = set()  # far smaller than the ids
        self._repeated: set[str] = set()

    def add(self, id: str, line: bytes | None) -> None:
        if line:
            if hash(id) in self._id_hashes:
                self._repeated.add(id)
            self._id_hashes.add(hash(id))
            self._lines.add(line)

    def in_order(self, kind: Kind, name: str) -> Iterator[bytes]:
        self._id_hashes.clear()
        if not self._repeated:
            return iter(self._lines)
        joined: dict[str, Record] = {}
        for line in self._lines:
            if (id := schema.decode(kind, line, name)[0].id) in self._repeated:
                record = lines.decode(line)
                joined[id] = union(joined.get(id, record), record)
        single = (line for line in self._lines if lines.key(line).id not in joined)
        return heapq.merge(single, sorted(map(lines.encode, joined.values())))


def whole_lines(name: str, value: object) -> dict[Kind, list[Any]]:
    """Parse, by kind, the lines of the records that a legacy row cannot express."""
    try:
        return defaultdict(list, msgspec.convert(value or {}, dict[Kind, list[Any]]))
    except msgspec.ValidationError as error:
        raise DamagedError(f"{name} is damaged: its version notes are malformed: {error}") from None
