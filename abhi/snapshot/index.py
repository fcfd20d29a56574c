"""Finding a few records of a snapshot. The working graph has tables for this; any other snapshot is scanned."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Protocol

from msgspec import Struct

from abhi.model import schema
from abhi.model.kinds import EDGES, NODES, Kind
from abhi.snapshot import chunk as chunks
from abhi.snapshot.chunk import Chunk
from abhi.snapshot.snapshot import Snapshot


class RecordIndex(Protocol):
    """Looks up records by id, edges by endpoint, and nodes by project."""

    def lines(self, kind: Kind, ids: Iterable[str]) -> dict[str, bytes]:
        """The lines of those records that exist, deleted ones included."""

    def edge_lines_at(self, node_ids: Iterable[str]) -> dict[str, bytes]:
        """The lines of the edges with an end among these nodes, hidden and deleted ones included."""

    def node_runs(self, projects: Iterable[str]) -> Iterable[list[bytes]]:
        """Batches of node lines that include every live node of these projects."""


class ScanningIndex(Struct, frozen=True):
    """A `RecordIndex` that answers by scanning a snapshot's chunks."""

    snapshot: Snapshot

    def lines(self, kind: Kind, ids: Iterable[str]) -> dict[str, bytes]:
        return self.snapshot.find(kind, ids)

    def edge_lines_at(self, node_ids: Iterable[str]) -> dict[str, bytes]:
        ids = set(node_ids)
        parts = self.snapshot.in_halves(self.snapshot.tree[EDGES] if ids else [], partial(_edges_at, ids))
        return dict(item for part in parts for item in part.items())

    def node_runs(self, projects: Iterable[str]) -> Iterable[list[bytes]]:
        return (chunks.split(data) for _, data in self.snapshot.read(NODES, None if set(projects) else ()))


def _edges_at(ids: set[str], snapshot: Snapshot, wanted: Sequence[Chunk]) -> dict[str, bytes]:
    found = {}
    for _, data in snapshot.read(EDGES, wanted):
        edges = enumerate(schema.decode(EDGES, data, snapshot.name))
        if hits := {edge.id: at for at, edge in edges if edge.fields.source_id in ids or edge.fields.target_id in ids}:
            run = chunks.ended_lines(data)
            found.update({id: run[at][:-1] for id, at in hits.items()})
    return found
