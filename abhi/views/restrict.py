"""Filtering a snapshot down to one view's records, with no trace of the others."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from abhi.model import line as lines
from abhi.model import provenance, schema
from abhi.model.kinds import EDGES, NO_PROJECT_REPO, NODES, REPOS, TURNS, WINDOW_EDGES, WINDOWS, Kind
from abhi.model.record import Record
from abhi.model.review import WORK
from abhi.model.schema import TypedLine
from abhi.snapshot import chunk as chunks
from abhi.snapshot import patch
from abhi.snapshot.changes import Change
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.views import view_rule
from abhi.views.ignore import Ignores
from abhi.views.private import Private
from abhi.views.quotes import Quoting

Judge = Callable[[TypedLine[Any], bytes], bytes | None]  # from a record and its line, the line that goes in


class Findings(Struct):
    """What filtering the nodes and turns found. It decides which other records stay, and what nodes may quote."""

    sessions: set[tuple[str, str]] = set()  # project and session of what is kept
    named_windows: set[str] = set()  # by the nodes that are kept
    quoted_sessions: set[str] = set()  # by those too
    left_sessions: set[str] = set()  # of what is not kept
    muted_sessions: set[str] = set()  # that have a private or ignored turn
    hidden_labels: set[str] = set()
    ignored: dict[str, str] = {}  # the project of each record of the view that the rules left out, by id
    left_out: dict[str, int] = {}  # how many live nodes and turns the view left out, by their verdict

    def copy(self) -> "Findings":
        return Findings(*(part.copy() for part in astuple(self)))

    def quoting(self, view: View) -> Quoting:
        foreign = self.left_sessions - {session for _, session in self.sessions} - {""}
        return Quoting(view.session_id, view.takes_turns, foreign, self.muted_sessions)


class Restricted(Struct, frozen=True):
    """A filtered snapshot, and what the filter found."""

    snapshot: Snapshot
    findings: Findings


def restrict(
    snapshot: Snapshot, view: View, private: Private, ignores: Ignores | None = None, known: Findings | None = None
) -> Restricted:
    """Keep the view's records. Private ones and ignored ones go whatever the view.

    If the snapshot is only a part of one, `known` has the findings in the rest.
    """
    selection = _Selection(snapshot, view, private, ignores, known.copy() if known else Findings())
    for kind, judge in selection.judges():
        if (kind == TURNS and not view.transcripts) or (kind in (WINDOWS, WINDOW_EDGES) and view.for_others):
            snapshot = replace(snapshot, tree=snapshot.tree | {kind: []})
        else:
            snapshot = (_rebuilt if view.narrows else _patched)(snapshot, kind, judge)
    return Restricted(snapshot, selection.found)


def _records(snapshot: Snapshot, kind: Kind) -> Iterator[tuple[TypedLine[Any], bytes]]:
    for _, data in snapshot.read(kind):
        yield from zip(schema.decode(kind, data, snapshot.name), chunks.split(data), strict=True)


def _rebuilt(snapshot: Snapshot, kind: Kind, judge: Judge) -> Snapshot:
    """Filter by building new chunks, which is faster when few records stay."""
    fresh = dict(snapshot.fresh)
    kept = filter(None, (judge(record, line) for record, line in _records(snapshot, kind)))
    return replace(snapshot, tree=snapshot.tree | {kind: patch.build(kind, kept, fresh, snapshot.name)}, fresh=fresh)


def _patched(snapshot: Snapshot, kind: Kind, judge: Judge) -> Snapshot:
    """Filter by patching, which is faster when few records go: other chunks stay compressed and already scanned."""
    judged = ((record.id, Change(line, judge(record, line))) for record, line in _records(snapshot, kind))
    return patch.apply(snapshot, {kind: {id: change for id, change in judged if change.old != change.new}})


class _Selection:
    """Nodes and turns are chosen by the view. The other kinds follow from them, so the order of judges matters."""

    def __init__(
        self, snapshot: Snapshot, view: View, private: Private, ignores: Ignores | None, found: Findings
    ) -> None:
        self.view, self.private, self.ignores, self.found = view, private, ignores, found
        self.repo_names = {repo.id: repo.fields.name for repo, _ in _records(snapshot, REPOS)}
        self.nodes: set[str] = set()
        self.windows: set[str] = set()
        self.repos: set[str] = set()
        found.muted_sessions |= private.muted_sessions
        found.hidden_labels |= {label.casefold() for label in private.labels}

    def judges(self) -> Iterator[tuple[Kind, Judge]]:
        yield NODES, partial(self._text, NODES)
        yield TURNS, partial(self._text, TURNS) if self.view.takes_turns else self._unsent_turn
        yield EDGES, self._edge
        yield WINDOWS, self._window
        yield WINDOW_EDGES, self._window_edge
        yield REPOS, partial(self._repo, {project for project, _ in self.found.sessions})

    def _text(self, kind: Kind, record: TypedLine[Any], line: bytes) -> bytes | None:
        versions = [(record.fields, record.head), *record.others]
        verdicts = view_rule.verdicts(self.view, kind, record)
        inside = [version for version, verdict in zip(versions, verdicts, strict=True) if verdict == "inside"]
        self._count_left_out(record, verdicts)
        if not inside:
            self.found.left_sessions.add(record.fields.session_id)
            return None
        if record.id in self.private.ids or any(fields.private for fields, _ in versions):
            self._hide(kind, record.fields)
            return None
        if self.ignores and (
            record.id in self.private.ignored_turns
            or any(self._is_ignored(self.ignores, kind, fields, head) for fields, head in inside)
        ):
            self.found.ignored[record.id] = record.fields.project
            self._hide(kind, record.fields)
            return None
        for fields, _ in inside:
            self.found.sessions.add((fields.project, fields.session_id))
            if kind == NODES:
                self.nodes.add(record.id)
                self.found.named_windows.add(fields.context_window_id or "")
                if fields.evidence_records or fields.source_prompt:
                    named = (str(evidence.get("session_id") or "") for evidence in fields.evidence_records)
                    self.found.quoted_sessions.update([fields.session_id, *named])
        return line if len(inside) == len(versions) else _only_versions(line, [pair in inside for pair in versions])

    def _unsent_turn(self, turn: TypedLine[Any], _line: bytes) -> None:
        self._count_left_out(turn, view_rule.verdicts(self.view, TURNS, turn))

    def _count_left_out(self, record: TypedLine[Any], verdicts: list[view_rule.Verdict]) -> None:
        reason = next((verdict for verdict in verdicts if verdict != "inside"), None)
        if reason and (record.others or not (record.head and record.head.deleted)):
            self.found.left_out[reason] = self.found.left_out.get(reason, 0) + 1

    def _is_ignored(self, ignores: Ignores, kind: Kind, fields: Any, head: lines.Head | None) -> bool:
        if kind == TURNS:
            return ignores(fields.project, "transcript", fields.session_id)
        if fields.node_type == WORK:  # it follows its turns
            cited = provenance.summarised_turns(asdict(fields))
            if cited & self.private.ignored_turns or ignores(fields.project, "transcript", fields.session_id):
                return True
        return ignores(fields.project, "deleted" if head and head.deleted else fields.node_type, fields.label)

    def _hide(self, kind: Kind, fields: Any) -> None:
        self.found.left_sessions.add(fields.session_id)
        if kind == NODES:
            self.found.hidden_labels.add(fields.label.casefold())
        else:
            self.found.muted_sessions.add(fields.session_id)

    def _edge(self, edge: TypedLine[Any], line: bytes) -> bytes | None:
        return line if view_rule.holds_edge(self.nodes, edge) else None

    def _window(self, window: TypedLine[Any], line: bytes) -> bytes | None:
        project = self.repo_names.get(window.fields.repo_id, "")
        # The reference gives projects such as `shop` and `Shop` one repo, whose name may not be ours.
        if self.view.project not in ("", project):
            return None
        names = (project, "") if project == NO_PROJECT_REPO else (project,)
        in_use = any((name, window.fields.session_id) in self.found.sessions for name in names)
        if window.id not in self.found.named_windows and not in_use:
            return None
        self.windows.add(window.id)
        self.repos.add(window.fields.repo_id)
        return line

    def _window_edge(self, _edge: TypedLine[Any], line: bytes) -> bytes | None:
        """Keep an edge between kept windows, unless its list of shared labels names a hidden node."""
        for fields in lines.parts(line).all_fields:
            ends = {fields.get("source_window_id"), fields.get("target_window_id")}
            labels = {str(label).casefold() for label in fields.get("shared_entities", ())}
            if not ends <= self.windows or labels & self.found.hidden_labels:
                return None
        return line

    def _repo(self, projects: set[str], repo: TypedLine[Any], line: bytes) -> bytes | None:
        return line if repo.id in self.repos or repo.fields.name in projects else None


def _only_versions(line: bytes, wanted: list[bool]) -> bytes:
    """Keep only the wanted versions, for a record that two machines moved to different scopes."""
    record = lines.decode(line)
    kept = tuple(version for version, is_wanted in zip(record.versions, wanted, strict=True) if is_wanted)
    return lines.encode(Record(record.id, record.created, kept))
