"""Counting what readers see: plain records in bulk, and the few deleted or conflicting ones face by face."""

from collections import Counter
from operator import attrgetter
from typing import Any

from msgspec import Struct

from abhi.model.face import Face, faces
from abhi.model.kinds import EDGES, NODES, TEXT_FIELD, TURNS, WINDOWS, Kind
from abhi.model.shapes import EdgeShape, Shaped
from abhi.snapshot.summary import Summary
from abhi.snapshot.vectors import text_key

_id, _fields = attrgetter("id"), attrgetter("fields")


class Ends(Struct, frozen=True):
    """The nodes that edges may point at."""

    live: frozenset[str] = frozenset()
    deleted: frozenset[str] = frozenset()


class Tally:
    def __init__(self) -> None:
        self.counts: Counter[Kind] = Counter()
        self.node_types: Counter[str] = Counter()
        self.edge_types: Counter[str] = Counter()
        self.projects: Counter[str] = Counter()
        self.private = 0
        self.live: list[str] = []
        self.deleted: list[str] = []
        self.conflicts: list[str] = []
        self.dangling: list[str] = []
        self.keys: list[bytes] = []

    def absorb(self, later: "Tally") -> None:
        for name, more in vars(later).items():
            setattr(self, name, getattr(self, name) + more)

    def add(self, kind: Kind, records: list[Shaped[Any]], run: list[bytes], ends: Ends, *, keys: bool) -> None:
        plain = [record for record in records if not (record.others or (record.head and record.head.deleted))]
        fields = list(map(_fields, plain))
        if kind == EDGES and not _all_ordinary(fields, ends.live):
            plain = [edge for edge in plain if _is_ordinary(edge.fields, ends.live)]
            fields = list(map(_fields, plain))
        self.counts[kind] += len(plain)
        if kind == NODES:
            self.live += map(_id, plain)
            self.node_types.update(map(attrgetter("node_type"), fields))
        elif kind == EDGES:
            self.edge_types.update(map(attrgetter("relationship"), fields))
        if kind in TEXT_FIELD:
            self.private += sum(map(attrgetter("fields.private"), records))
            self.projects.update(map(attrgetter("project"), fields))
            self.keys += map(text_key, map(attrgetter(TEXT_FIELD[kind]), fields if keys else ()))
        if len(plain) < len(records):
            counted = set(map(_id, plain))
            for record, line in zip(records, run, strict=True):
                if record.id not in counted:
                    self._add_faces(kind, record.id, faces(kind, line), ends, keys=keys)

    def _add_faces(self, kind: Kind, id: str, shown: list[Face], ends: Ends, *, keys: bool) -> None:
        if kind == NODES and not shown:
            self.deleted.append(id)
        for face in shown:
            if kind == EDGES and (hidden := [end for end in face.ends if end not in ends.live]):
                if any(end not in ends.deleted for end in hidden):
                    self.dangling.append(face.id)
                continue
            self.counts[face.kind] += 1
            if face.is_open_contradiction or face.conflict:
                self.conflicts.append(face.conflict or face.id)
            if face.kind == NODES:
                self.live.append(face.id)
                self.node_types[face.fields.get("node_type", "")] += 1
            elif face.kind == EDGES:
                self.edge_types[face.fields.get("relationship", "")] += 1
            if face.kind in TEXT_FIELD:
                self.private += bool(face.fields.get("private"))
                self.projects[face.fields.get("project", "")] += 1
                self.keys += [text_key(face.text)] if keys else []

    def summary(self) -> Summary:
        return Summary(
            node_count=self.counts[NODES],
            edge_count=self.counts[EDGES],
            transcript_count=self.counts[TURNS],
            context_window_count=self.counts[WINDOWS],
            conflict_count=len(set(self.conflicts)),
            node_types=dict(sorted(self.node_types.items())),
            edge_types=dict(sorted(self.edge_types.items())),
            projects=dict(sorted(self.projects.items())),
        )


def _is_ordinary(edge: EdgeShape, live: frozenset[str]) -> bool:
    """Whether an edge joins two live nodes and is no contradiction."""
    return edge.source_id in live and edge.target_id in live and edge.relationship != "contradicts"


def _all_ordinary(edges: list[EdgeShape], live: frozenset[str]) -> bool:
    return (
        live.issuperset(map(attrgetter("source_id"), edges))
        and live.issuperset(map(attrgetter("target_id"), edges))
        and "contradicts" not in map(attrgetter("relationship"), edges)
    )
