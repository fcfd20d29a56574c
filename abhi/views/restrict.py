"""A snapshot with one view's records and no trace of the others."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from abhi import times
from abhi.model import line as lines
from abhi.model import shapes
from abhi.model.kinds import EDGES, NO_PROJECT_REPO, NODES, REPOS, TURNS, WINDOW_EDGES, WINDOWS, Kind
from abhi.model.record import Record
from abhi.model.shapes import Shaped
from abhi.snapshot import changes
from abhi.snapshot import chunk as chunks
from abhi.snapshot.changes import Change
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.views.ignore import Ignores
from abhi.views.private import Private

Judge = Callable[[Shaped[Any], bytes], bytes | None]  # from a record and its line, the line that goes in


class Restricted(Struct, frozen=True):
    snapshot: Snapshot
    foreign_sessions: set[str]  # the conversations of which nothing was kept
    muted_sessions: set[str]  # the conversations that have a private or ignored turn
    ignored: int  # how many records of the view the rules left out


def restrict(snapshot: Snapshot, view: View, private: Private, ignores: Ignores | None = None) -> Restricted:
    """Keep the view's records. Private ones and ignored ones go whatever the view."""
    selection = _Selection(snapshot, view, private, ignores)
    for kind, judge in selection.judges():
        if kind == TURNS and not view.transcripts:
            snapshot = replace(snapshot, tree=snapshot.tree | {TURNS: []})
        else:
            snapshot = (_gathered if view.narrows else _thinned)(snapshot, kind, judge)
    foreign = selection.left_sessions - {session for _, session in selection.sessions} - {""}
    return Restricted(snapshot, foreign, selection.muted_sessions - {""}, selection.ignored)


def _records(snapshot: Snapshot, kind: Kind) -> Iterator[tuple[Shaped[Any], bytes]]:
    for _, data in snapshot.read(kind):
        yield from zip(shapes.decode(kind, data, snapshot.name), chunks.split(data), strict=True)


def _gathered(snapshot: Snapshot, kind: Kind, judge: Judge) -> Snapshot:
    """New chunks, for when few records stay."""
    fresh = dict(snapshot.fresh)
    kept = filter(None, (judge(record, line) for record, line in _records(snapshot, kind)))
    return replace(snapshot, tree=snapshot.tree | {kind: changes.build(kind, kept, fresh, snapshot.name)}, fresh=fresh)


def _thinned(snapshot: Snapshot, kind: Kind, judge: Judge) -> Snapshot:
    """The same result, for when few records go: the other chunks stay as they are, compressed and scanned."""
    judged = ((record.id, Change(line, judge(record, line))) for record, line in _records(snapshot, kind))
    return changes.apply(snapshot, {kind: {id: change for id, change in judged if change.old != change.new}})


class _Selection:
    """Nodes and turns are chosen by the view. The other kinds follow from them, so the order of judges matters."""

    def __init__(self, snapshot: Snapshot, view: View, private: Private, ignores: Ignores | None) -> None:
        self.view, self.private_ids, self.ignores = view, private.ids, ignores
        self.repo_names = {repo.id: repo.fields.name for repo, _ in _records(snapshot, REPOS)}

        self.nodes: set[str] = set()
        self.sessions: set[tuple[str, str]] = set()  # project and session of what is kept
        self.projects: set[str] = set()
        self.named_windows: set[str] = set()  # by the nodes that are kept
        self.windows: set[str] = set()
        self.repos: set[str] = set()

        self.ignored = 0
        self.left_sessions: set[str] = set()
        self.muted_sessions = set(private.muted_sessions)
        self.hidden_labels = {label.casefold() for label in private.labels}

    def judges(self) -> list[tuple[Kind, Judge]]:
        return [
            (NODES, partial(self._text, NODES)),
            (TURNS, partial(self._text, TURNS)),
            (EDGES, self._edge),
            (WINDOWS, self._window),
            (WINDOW_EDGES, self._window_edge),
            (REPOS, self._repo),
        ]

    def _text(self, kind: Kind, record: Shaped[Any], line: bytes) -> bytes | None:
        versions = [(record.fields, record.head), *record.others]
        # The versions of one record stay together in time, so that a conflict shows both its sides.
        changed = self.view.since and max(map(times.sortable, _times(record)))
        inside = [
            (fields, head)
            for fields, head in versions
            if self.view.admits(fields.project, fields.agent_id, fields.session_id, changed)
        ]
        if not inside:
            self.left_sessions.add(record.fields.session_id)
            return None
        if record.id in self.private_ids or any(fields.private for fields, _ in versions):
            self._hide(kind, record.fields)
            return None
        if self.ignores and any(self.ignores(*_path(kind, fields, head)) for fields, head in inside):
            self.ignored += 1
            self._hide(kind, record.fields)
            return None
        for fields, _ in inside:
            self.sessions.add((fields.project, fields.session_id))
            self.projects.add(fields.project)
            if kind == NODES:
                self.nodes.add(record.id)
                self.named_windows.add(fields.context_window_id)
        return line if len(inside) == len(versions) else _only_versions(line, [pair in inside for pair in versions])

    def _hide(self, kind: Kind, fields: Any) -> None:
        self.left_sessions.add(fields.session_id)
        if kind == NODES:
            self.hidden_labels.add(fields.label.casefold())
        else:
            self.muted_sessions.add(fields.session_id)

    def _edge(self, edge: Shaped[Any], line: bytes) -> bytes | None:
        for fields, _ in ((edge.fields, edge.head), *edge.others):
            if fields.source_id not in self.nodes or fields.target_id not in self.nodes:
                return None
        return line

    def _window(self, window: Shaped[Any], line: bytes) -> bytes | None:
        project = self.repo_names.get(window.fields.repo_id, "")
        # The reference gives projects such as `shop` and `Shop` one repo, whose name may not be ours.
        if self.view.project not in ("", project):
            return None
        names = (project, "") if project == NO_PROJECT_REPO else (project,)
        in_use = any((name, window.fields.session_id) in self.sessions for name in names)
        if window.id not in self.named_windows and not in_use:
            return None
        self.windows.add(window.id)
        self.repos.add(window.fields.repo_id)
        return line

    def _window_edge(self, _edge: Shaped[Any], line: bytes) -> bytes | None:
        """Such an edge lists the labels of the nodes that its two windows share."""
        found = lines.parts(line)
        for fields, _ in ((found.fields, found.head), *found.others):
            ends = {fields.get("source_window_id"), fields.get("target_window_id")}
            labels = {str(label).casefold() for label in fields.get("shared_entities", ())}
            if not ends <= self.windows or labels & self.hidden_labels:
                return None
        return line

    def _repo(self, repo: Shaped[Any], line: bytes) -> bytes | None:
        return line if repo.id in self.repos or repo.fields.name in self.projects else None


def _path(kind: Kind, fields: Any, head: lines.Head | None) -> tuple[str, str, str]:
    """What the rules of .abhiignore see of one version."""
    if kind == TURNS:
        return fields.project, "transcript", fields.session_id
    return fields.project, "deleted" if head and head.deleted else fields.node_type, fields.label


def _only_versions(line: bytes, wanted: list[bool]) -> bytes:
    """A record that two machines moved to different scopes has a part in each."""
    record = lines.decode(line)
    kept = tuple(version for version, is_wanted in zip(record.versions, wanted, strict=True) if is_wanted)
    return lines.encode(Record(record.id, record.created, kept))


def _times(record: Shaped[Any]) -> Iterator[str]:
    yield record.created
    for fields, head in [(record.fields, record.head), *record.others]:
        yield getattr(fields, "updated_at", "")
        yield (head and head.at) or ""
