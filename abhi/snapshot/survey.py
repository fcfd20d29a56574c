"""One pass over a whole snapshot that checks every record and counts what readers see.

fsck reports its findings, and no file is written without it.
"""

from collections import Counter
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from msgspec import Struct

from abhi import canonical
from abhi.errors import DamagedError, WaggleError
from abhi.model import shapes
from abhi.model.face import Face, faces
from abhi.model.kinds import EDGES, KINDS, NODES, TEXT_FIELD, TURNS, WINDOWS, Kind
from abhi.model.shapes import Shaped
from abhi.snapshot import chunk as chunks
from abhi.snapshot.chunk import Chunk
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Summary
from abhi.snapshot.vectors import text_key

_id, _fields = attrgetter("id"), attrgetter("fields")


class Survey(Struct, frozen=True):
    summary: Summary
    problems: list[str]
    dangling: list[str]  # ids of edges with an end that the snapshot has no record of
    holds_private: bool
    text_keys: list[bytes]  # of each node and turn in order, if asked for


def survey(snapshot: Snapshot, *, text_keys: bool = False) -> Survey:
    tally = _Tally(text_keys)
    problems: list[str] = []
    for kind in KINDS:
        for records, run in _sound_chunks(snapshot, kind, problems):
            tally.add(kind, records, run)
        if kind == NODES:
            nodes_whole = not problems
    # Edges to the nodes of a damaged chunk are a consequence, not a finding of their own.
    return Survey(tally.summary(), problems, tally.dangling if nodes_whole else [], tally.private, tally.keys)


def sound_survey(snapshot: Snapshot, *, text_keys: bool = False) -> Survey:
    found = survey(snapshot, text_keys=text_keys)
    if found.problems:
        raise DamagedError(f"{snapshot.name} is damaged: {found.problems[0]}", "`waggle fsck` lists the damage")
    return found


def _sound_chunks(
    snapshot: Snapshot, kind: Kind, problems: list[str]
) -> Iterator[tuple[list[Shaped[Any]], list[bytes]]]:
    listed = snapshot.tree[kind]
    seen: set[int] = set()  # hashes of ids, since keeping the ids themselves would double the time
    previous = b""
    for number, (chunk, data) in enumerate(snapshot.salvage(listed), start=1):
        try:
            if data is None:
                raise WaggleError("it does not match its hash")
            records, run = shapes.check(kind, data), chunks.ended_lines(data)
            ids = list(map(_id, records))
            _check_layout(chunk, records[0], run, ids, previous, is_last=number == len(listed))
            before = len(seen)
            seen.update(map(hash, ids))
            if len(seen) != before + len(ids):
                raise WaggleError("it repeats an id")
        except WaggleError as error:
            problems.append(f"{kind} chunk {number} of {len(listed)} ({chunk.digest[:12]}): {error}")
        else:
            previous = run[-1]
            yield records, run


def _check_layout(
    chunk: Chunk, first: Shaped[Any], run: list[bytes], ids: list[str], previous: bytes, *, is_last: bool
) -> None:
    if run[0] <= previous or run != sorted(run):
        raise WaggleError("its records are out of order")
    if chunk.first.encode() != canonical.encode((first.created, first.id))[:-1]:
        raise WaggleError("the index gives it the wrong first record")
    *inner, last = chunks.remainders(ids)
    overfull = chunk.size - len(run[-1]) >= chunks.FULL_BYTES
    if not all(inner) or overfull or not (last == 0 or is_last or chunk.size >= chunks.FULL_BYTES):
        raise WaggleError("it is cut in the wrong place")


class _Tally:
    """Counts plain records in bulk, and the few deleted or conflicting ones face by face."""

    def __init__(self, want_keys: bool) -> None:
        self.want_keys = want_keys
        self.counts: Counter[Kind] = Counter()
        self.node_types: Counter[str] = Counter()
        self.edge_types: Counter[str] = Counter()
        self.projects: Counter[str] = Counter()
        self.live: set[str] = set()
        self.deleted: set[str] = set()
        self.conflicts: set[str] = set()
        self.dangling: list[str] = []
        self.private = False
        self.keys: list[bytes] = []

    def add(self, kind: Kind, records: list[Shaped[Any]], run: list[bytes]) -> None:
        if kind in TEXT_FIELD and any(map(attrgetter("fields.private"), records)):
            self.private = True
        plain = [record for record in records if not (record.others or (record.head and record.head.deleted))]
        if kind == EDGES and not self._all_ordinary(plain):
            plain = [edge for edge in plain if self._is_ordinary(edge.fields)]
        self._add_plain(kind, plain)
        if len(plain) < len(records):
            counted = set(map(_id, plain))
            for record, line in zip(records, run, strict=True):
                if record.id not in counted:
                    self._add_faces(kind, record.id, faces(kind, line))

    def _all_ordinary(self, edges: list[Shaped[Any]]) -> bool:
        """Whether each edge joins two live nodes and is no contradiction."""
        fields = list(map(_fields, edges))
        return (
            self.live.issuperset(map(attrgetter("source_id"), fields))
            and self.live.issuperset(map(attrgetter("target_id"), fields))
            and "contradicts" not in map(attrgetter("relationship"), fields)
        )

    def _is_ordinary(self, edge: shapes.EdgeShape) -> bool:
        return edge.source_id in self.live and edge.target_id in self.live and edge.relationship != "contradicts"

    def _add_plain(self, kind: Kind, records: list[Shaped[Any]]) -> None:
        fields = list(map(_fields, records))
        self.counts[kind] += len(records)
        if kind == NODES:
            self.live.update(map(_id, records))
            self.node_types.update(map(attrgetter("node_type"), fields))
        elif kind == EDGES:
            self.edge_types.update(map(attrgetter("relationship"), fields))
        if kind in TEXT_FIELD:
            self.projects.update(map(attrgetter("project"), fields))
            if self.want_keys:
                self.keys += map(text_key, map(attrgetter(TEXT_FIELD[kind]), fields))

    def _add_faces(self, kind: Kind, id: str, shown: list[Face]) -> None:
        if kind == NODES and not shown:
            self.deleted.add(id)
        for face in shown:
            if face.kind == EDGES and not self.live.issuperset(face.ends):
                if any(end not in self.live and end not in self.deleted for end in face.ends):
                    self.dangling.append(face.id)
                continue
            self.counts[face.kind] += 1
            if face.is_open_contradiction or face.conflict:
                self.conflicts.add(face.conflict or face.id)
            if face.kind == NODES:
                self.live.add(face.id)
                self.node_types[face.fields.get("node_type", "")] += 1
            elif face.kind == EDGES:
                self.edge_types[face.fields.get("relationship", "")] += 1
            if face.kind in TEXT_FIELD:
                self.private |= bool(face.fields.get("private"))
                self.projects[face.fields.get("project", "")] += 1
                if self.want_keys:
                    self.keys.append(text_key(face.text))

    def summary(self) -> Summary:
        return Summary(
            node_count=self.counts[NODES],
            edge_count=self.counts[EDGES],
            transcript_count=self.counts[TURNS],
            context_window_count=self.counts[WINDOWS],
            conflict_count=len(self.conflicts),
            node_types=dict(sorted(self.node_types.items())),
            edge_types=dict(sorted(self.edge_types.items())),
            projects=dict(sorted(self.projects.items())),
        )


def count_vectors(snapshot: Snapshot, surveyed: Survey) -> int:
    """How many vectors a file of this snapshot would hold."""
    keys = list(set(surveyed.text_keys))
    return sum(sum(map(bool, snapshot.vectors.get(model, keys))) for model in snapshot.vectors.models())
