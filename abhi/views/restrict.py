"""A snapshot with one view's records and no trace of the others."""

from collections.abc import Callable, Iterator, Set
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from abhi import times
from abhi.model import line as lines
from abhi.model import shapes
from abhi.model.kinds import EDGES, NODES, REPOS, TURNS, WINDOW_EDGES, WINDOWS, Kind
from abhi.model.record import Record
from abhi.model.shapes import Shaped
from abhi.snapshot import changes
from abhi.snapshot import chunk as chunks
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.views.ignore import Ignores


class Restricted(Struct, frozen=True):
    snapshot: Snapshot
    foreign_sessions: set[str]  # the conversations of which nothing was kept
    ignored: int  # how many records of the view the rules left out


def restrict(
    snapshot: Snapshot, view: View, private: Set[str] = frozenset(), ignores: Ignores | None = None
) -> Restricted:
    """Keep the view's records. Private ones, those named in `private`, and ignored ones go whatever the view."""
    selection = _Selection(snapshot, view, private, ignores)
    fresh = dict(snapshot.fresh)
    tree = {kind: changes.build(kind, kept(), fresh, snapshot.name) for kind, kept in selection.steps()}
    foreign = selection.left_sessions - {session for _, session in selection.sessions} - {""}
    return Restricted(replace(snapshot, tree=tree, fresh=fresh), foreign, selection.ignored)


class _Selection:
    """Nodes and turns are chosen by the view. The other kinds follow from them, so the order of steps matters."""

    def __init__(self, snapshot: Snapshot, view: View, private: Set[str], ignores: Ignores | None) -> None:
        self.snapshot, self.view, self.private, self.ignores = snapshot, view, private, ignores
        self.ignored = 0
        self.left_sessions: set[str] = set()
        self.nodes: set[str] = set()
        self.sessions: set[tuple[str, str]] = set()  # project and session of what is kept
        self.windows: set[str] = set()
        self.repos: set[str] = set()
        self.repo_names = {repo.id: repo.fields.name for repo, _ in self._records(REPOS)}

    def steps(self) -> list[tuple[Kind, Callable[[], Iterator[bytes]]]]:
        return [
            (NODES, lambda: self._texts(NODES)),
            (TURNS, lambda: self._texts(TURNS) if self.view.transcripts else iter(())),
            (EDGES, lambda: self._links(EDGES, self.nodes, "source_id", "target_id")),
            (WINDOWS, self._windows),
            (WINDOW_EDGES, lambda: self._links(WINDOW_EDGES, self.windows, "source_window_id", "target_window_id")),
            (REPOS, self._repos),
        ]

    def _records(self, kind: Kind) -> Iterator[tuple[Shaped[Any], bytes]]:
        for _, data in self.snapshot.read(kind):
            yield from zip(shapes.decode(kind, data, self.snapshot.name), chunks.split(data), strict=True)

    def _texts(self, kind: Kind) -> Iterator[bytes]:
        for record, line in self._records(kind):
            versions = [(record.fields, record.head), *record.others]
            if record.id in self.private or any(fields.private for fields, _ in versions):
                continue
            inside = [(fields, head) for fields, head in versions if self._admits(record, fields)]
            ignored = any(self._ignores(kind, fields, head) for fields, head in inside)
            if ignored or not inside:
                self.ignored += ignored
                self.left_sessions.add(record.fields.session_id)
                continue
            for fields, _ in inside:
                self.sessions.add((fields.project, fields.session_id))
                if kind == NODES:
                    self.nodes.add(record.id)
                    self.windows.add(fields.context_window_id)
            yield line if len(inside) == len(versions) else self._only_versions(line, versions, inside)

    def _ignores(self, kind: Kind, fields: Any, head: lines.Head | None) -> bool:
        if self.ignores is None:
            return False
        if kind == TURNS:
            return self.ignores(fields.project, "transcript", fields.session_id)
        return self.ignores(fields.project, "deleted" if head and head.deleted else fields.node_type, fields.label)

    def _admits(self, record: Shaped[Any], fields: Any) -> bool:
        # The versions of one record stay together in time, so that a conflict shows both its sides.
        changed = self.view.since and max(map(times.sortable, _times(record)))
        return self.view.admits(fields.project, fields.agent_id, fields.session_id, changed)

    def _only_versions(self, line: bytes, versions: list[Any], inside: list[Any]) -> bytes:
        """A record that two machines moved to different scopes has a part in each."""
        record = lines.decode(line)
        kept = tuple(version for version, pair in zip(record.versions, versions, strict=True) if pair in inside)
        return lines.encode(Record(record.id, record.created, kept))

    def _links(self, kind: Kind, ends: set[str], source: str, target: str) -> Iterator[bytes]:
        for record, line in self._records(kind):
            versions = (record.fields, *(fields for fields, _ in record.others))
            if all(getattr(fields, source) in ends and getattr(fields, target) in ends for fields in versions):
                yield line

    def _windows(self) -> Iterator[bytes]:
        referenced, self.windows = self.windows, set()
        for window, line in self._records(WINDOWS):
            scope = self.repo_names.get(window.fields.repo_id, ""), window.fields.session_id
            # The reference gives projects such as `shop` and `Shop` one repo, whose name may not be ours.
            foreign = self.view.project not in ("", scope[0])
            if not foreign and (window.id in referenced or scope in self.sessions):
                self.windows.add(window.id)
                self.repos.add(window.fields.repo_id)
                yield line

    def _repos(self) -> Iterator[bytes]:
        projects = {project for project, _ in self.sessions}
        return (line for repo, line in self._records(REPOS) if repo.id in self.repos or repo.fields.name in projects)


def _times(record: Shaped[Any]) -> Iterator[str]:
    yield record.created
    for fields, head in [(record.fields, record.head), *record.others]:
        yield getattr(fields, "updated_at", "")
        yield (head and head.at) or ""
