"""Counting visible records: ordinary ones in bulk, and the few deleted or conflicting ones one at a time."""

from collections import Counter
from operator import attrgetter
from typing import Any

from msgspec import Struct

from abhi.model import line as lines
from abhi.model.kinds import EDGES, NODES, TEXT_FIELD, TURNS, WINDOWS, Kind
from abhi.model.schema import TypedLine
from abhi.model.visible import visible_records
from abhi.snapshot.summary import Summary
from abhi.snapshot.vectors import text_key


class Endpoints(Struct, frozen=True):
    """The nodes that edges may point at."""

    live: frozenset[str] = frozenset()
    deleted: frozenset[str] = frozenset()


class RecordCounter:
    """Accumulates the counts of a `Summary`, with the conflicts and dangling edges met on the way."""

    def __init__(self) -> None:
        self.counts: Counter[Kind] = Counter()
        self.node_types: Counter[str] = Counter()
        self.edge_types: Counter[str] = Counter()
        self.projects: Counter[str] = Counter()
        self.deleted_projects: Counter[str] = Counter()
        self.private = 0
        self.live: list[str] = []
        self.deleted: list[str] = []
        self.conflicts: list[str] = []
        self.contested: list[tuple[Kind, bytes]] = []
        self.dangling: list[str] = []
        self.keys: list[bytes] = []

    def absorb(self, later: "RecordCounter") -> None:
        """Add the counts of a counter that read later chunks."""
        for name, more in vars(later).items():
            setattr(self, name, getattr(self, name) + more)

    def add_many(
        self, kind: Kind, records: list[TypedLine[Any]], run: list[bytes], ends: Endpoints, *, keys: bool
    ) -> None:
        """Fast path for `add` on each line of `run`: records with one live version are counted together."""
        plain = [record for record in records if not (record.others or (record.head and record.head.deleted))]
        if kind == EDGES:
            live = ends.live
            plain = [
                edge
                for edge in plain
                if (of := edge.fields).source_id in live and of.target_id in live and of.relationship != "contradicts"
            ]
            self.edge_types.update([edge.fields.relationship for edge in plain])
        elif kind == NODES:
            self.live += [node.id for node in plain]
            self.node_types.update([node.fields.node_type for node in plain])
        if kind in TEXT_FIELD:
            self.private += sum([record.fields.private for record in records])
            self.projects.update([record.fields.project for record in plain])
            if keys:
                self.keys += map(text_key, map(attrgetter(f"fields.{TEXT_FIELD[kind]}"), plain))
        self.counts[kind] += len(plain)
        if len(plain) < len(records):
            counted = {record.id for record in plain}
            for record, line in zip(records, run, strict=True):
                if record.id not in counted:
                    self.add(kind, record.id, line[:-1], ends, keys=keys)

    def add(self, kind: Kind, id: str, line: bytes, ends: Endpoints, *, keys: bool) -> None:
        """Count what readers see of one record. With `keys`, also collect the keys of its texts' vectors."""
        shown = visible_records(kind, line)
        if shown and (shown[0].conflict or shown[0].is_open_contradiction):
            self.contested.append((kind, line))
        if kind in TEXT_FIELD and not shown and (project := lines.parts(line).fields.get("project")):
            self.deleted_projects[project] += 1
        if kind == NODES and not shown:
            self.deleted.append(id)
        for record in shown:
            if kind == EDGES and (hidden := [end for end in record.endpoints if end not in ends.live]):
                if any(end not in ends.deleted for end in hidden):
                    self.dangling.append(record.id)
                continue
            self.counts[record.kind] += 1
            if record.is_open_contradiction or record.conflict:
                self.conflicts.append(record.conflict or record.id)
            if record.kind == NODES:
                self.live.append(record.id)
                self.node_types[record.fields.get("node_type", "")] += 1
            elif record.kind == EDGES:
                self.edge_types[record.fields.get("relationship", "")] += 1
            if record.kind in TEXT_FIELD:
                self.private += bool(record.fields.get("private"))
                self.projects[record.fields.get("project", "")] += 1
                self.keys += [text_key(record.text)] if keys else []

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
