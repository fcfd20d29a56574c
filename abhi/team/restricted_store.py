"""A Store as a key sees it. Under a project limit, whatever is not written here is refused, so a new query is too."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

from abhi.history.purged import CLEANED, PURGED
from abhi.model import line as lines
from abhi.model.kinds import EDGES, NODES, TEXT_FIELD, TURNS, Kind
from abhi.model.visible import VisibleRecord
from abhi.recall.index import NeighbourEdge, Scope, SearchIndex
from abhi.snapshot.changes import Changes
from abhi.store.engine import NO_LIMIT
from abhi.store.listing import EdgeSummary
from abhi.store.protocol import Store, StoreSettings
from abhi.store.rows import refuse_private
from abhi.team.deletions import count_deletions
from abhi.team.grants import ForbiddenError, Grant
from abhi.team.project_filter import ProjectFilter

_ANY_TIME = Scope(include_invalidated=True)
_LOOK_AHEAD = 2_000  # rows read to fill a short list, when the query cannot filter by project


def as_granted(store: Store, grant: Grant) -> Store:
    whole = with_checked_writes(store, grant)
    return cast(Store, _FencedStore(whole, ProjectFilter(store.graph, grant.projects))) if grant.projects else whole


def with_checked_writes(store: Store, grant: Grant) -> Store:
    """Return the whole store, which refuses any write that the key may not make in any project."""
    return cast(Store, _Through(store, graph=_Through(store.graph, write=_checked_write(store, grant))))


def _checked_write(store: Store, grant: Grant) -> Callable[..., None]:
    def write(changes: Changes, *, committed: bool = False) -> None:
        grant.require_writing()
        refuse_private(changes)
        with store.writing():
            store.graph.write(changes, committed=committed)
            count_deletions(store, grant, changes)

    return write


class _Through:
    """Another object, with some attributes replaced."""

    def __init__(self, inner: object, **replaced: object) -> None:
        vars(self).update(replaced, _inner=inner)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)


class _Only:
    """The named attributes of another object, and no others."""

    def __init__(self, inner: object, *names: str) -> None:
        vars(self).update({name: getattr(inner, name) for name in names})

    def __getattr__(self, name: str) -> Any:
        raise _unfiltered()


def _unfiltered() -> ForbiddenError:
    return ForbiddenError("a key that is limited to projects cannot do this", "use a key for the whole tenant")


def _narrowing(inner: object, project_filter: ProjectFilter, *names: str) -> dict[str, Callable[..., Any]]:
    """These methods of `inner`, each of which takes a Scope, with that scope cut down to the fence."""

    def narrowed(value: Any) -> Any:
        return project_filter.narrowed(value) if isinstance(value, Scope) else value

    def wrapped(method: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *placed, **named: method(
            *map(narrowed, placed), **{name: narrowed(value) for name, value in named.items()}
        )

    return {name: wrapped(getattr(inner, name)) for name in names}


class _FencedStore(_Only):
    def __init__(self, store: Store, project_filter: ProjectFilter) -> None:
        super().__init__(store, "name", "writing", "reading")
        self.rules_folder = None
        self.graph = _FencedGraph(store, project_filter)
        self.listing = _FencedListing(store, project_filter, self.graph)
        self.indexing = _FencedIndexing(store, project_filter)
        self.vectors = _Only(store.vectors, "models", "get")  # found by a text that the caller has already
        self.settings = _FencedSettings(store.settings)
        self.journal = _Only(store.journal, "append", "remember")


class _FencedSettings(_Only):
    """An edit notes the branch that it was made on, and must not bring back what was purged."""

    def __init__(self, settings: StoreSettings) -> None:
        super().__init__(settings, "get")
        self._settings = settings

    def under(self, prefix: str) -> dict[str, str]:
        if not prefix.startswith((PURGED, CLEANED)):
            raise _unfiltered()
        return self._settings.under(prefix)


class _FencedGraph(_Only):
    def __init__(self, store: Store, project_filter: ProjectFilter) -> None:
        self._graph, self._listing, self._fence = store.graph, store.listing, project_filter
        self._scope = Scope(projects=project_filter.projects)

    def lines(self, kind: Kind, ids: Iterable[str]) -> dict[str, bytes]:
        return self._fence.lines(kind, ids)

    def visible(self, kind: Kind, ids: Iterable[str]) -> dict[str, VisibleRecord]:
        return {record.id: record for record in self.inside(kind, self._graph.visible(kind, ids).values())}

    def inside(self, kind: Kind, shown: Iterable[VisibleRecord]) -> list[VisibleRecord]:
        found = list(shown)
        if kind == EDGES:  # an edge may be a face of a node's record
            nodes = self._fence.nodes_among(end for visible in found for end in visible.endpoints)
            return [visible for visible in found if nodes.issuperset(visible.endpoints)]
        records = self.lines(kind, {visible.record for visible in found})
        return [visible for visible in found if visible.record in records]

    def complete(self, kind: Kind, prefix: str, limit: int) -> list[str]:
        return sorted(self.visible(kind, self._graph.complete(kind, prefix, _LOOK_AHEAD)))[:limit]

    def write(self, changes: Changes, *, committed: bool = False) -> None:
        inside, outside = self._fence.sift(changes)
        if any(outside.values()):
            raise self._fence.refusal()
        self._graph.write(inside, committed=committed)

    def was_ever_private(self) -> bool:
        return False  # a shared database refuses private records

    def tombstones_in(self, session_ids: Iterable[str]) -> list[bytes]:
        ids = [lines.key(line).id for line in self._graph.tombstones_in(session_ids)]
        return list(self.lines(NODES, ids).values())

    def contested(self, *, resolved: bool = False) -> list[tuple[Kind, bytes]]:
        found = self._graph.contested(resolved=resolved)
        return [(kind, line) for kind, line in found if self.lines(kind, [lines.key(line).id])]

    def edges_at(self, node_ids: Iterable[str]) -> list[VisibleRecord]:
        return self.inside(EDGES, self._graph.edges_at(node_ids))

    def count(self, kind: Kind) -> int:
        if kind in TEXT_FIELD:
            return sum(self.tally(kind, "project").values())
        if kind == EDGES:
            return sum(1 for _ in self._listing.ties_within(self._scope))
        return len(self.visible(kind, self._ids(kind)))

    def tally(self, kind: Kind, column: str) -> dict[str, int]:
        return self._graph.tally(kind, column, self._fence.projects)

    def most_connected(self, limit: int) -> dict[str, int]:
        edges = self._listing.ties_within(self._scope)
        counts = Counter(end for edge in edges for end in (edge.source_id, edge.target_id))
        best = sorted(counts, key=lambda id: (-counts[id], id))[:limit]
        return {id: counts[id] for id in best if self.visible(NODES, [id])}

    def all_lines(self, kind: Kind) -> Iterable[bytes]:
        return self.lines(kind, self._ids(kind)).values()

    def _ids(self, kind: Kind) -> list[str]:
        return [lines.key(line).id for line in self._graph.all_lines(kind)]


class _FencedListing(_Only):
    def __init__(self, store: Store, project_filter: ProjectFilter, graph: _FencedGraph) -> None:
        self._listing, self._fence, self._graph = store.listing, project_filter, graph
        scoped = ("node_ids", "node_page", "ending_after", "turn_ids", "latest_turns", "ties_within")
        vars(self).update(_narrowing(store.listing, project_filter, *scoped))

    def turn_before(self, project: str, session_id: str, index: int | None) -> VisibleRecord | None:
        self._fence.narrowed(Scope(projects=(project,)))
        turn = self._listing.turn_before(project, session_id, index)
        return turn if turn and self._graph.inside(TURNS, [turn]) else None

    def turns_from(self, project: str, session_id: str, index: int) -> list[VisibleRecord]:
        return self._graph.inside(TURNS, self._listing.turns_from(project, session_id, index))

    def edge_summaries(self, node_ids: Iterable[str], relationships: Sequence[str] = ()) -> list[EdgeSummary]:
        found = self._listing.edge_summaries(node_ids, relationships)
        nodes = self._fence.nodes_among(end for edge in found for end in (edge.source_id, edge.target_id))
        return [edge for edge in found if edge.source_id in nodes and edge.target_id in nodes]

    def edges_since(self, time: str, limit: int) -> list[VisibleRecord]:
        return self._graph.inside(EDGES, self._listing.edges_since(time, NO_LIMIT))[:limit]

    def conversations(self, kind: Kind, *session_ids: str) -> dict[tuple[str, str], int]:
        found = self._listing.conversations(kind, *session_ids)
        return {scope: count for scope, count in found.items() if scope[0] in self._fence.projects}


class _FencedIndexing(_Only):
    def __init__(self, store: Store, project_filter: ProjectFilter) -> None:
        # A backlog's texts go to the embedding model alone.
        super().__init__(store.indexing, "catch_up", "keep_up_with_nodes", "is_current", "backlog", "settle")
        self._indexing, self._fence = store.indexing, project_filter
        vars(self).update(_narrowing(store.indexing, project_filter, "nodes_with", "size"))

    def index(self) -> "_FencedIndex":
        return _FencedIndex(self._indexing.index(), self._fence)


class _FencedIndex(_Only):
    def __init__(self, inner: SearchIndex, project_filter: ProjectFilter) -> None:
        self._inner, self._scope = inner, project_filter.narrowed(_ANY_TIME)
        vars(self).update(
            _narrowing(inner, project_filter, "size", "postings", "nearest", "during", "visible", "candidates")
        )

    def links(self, seqs: Sequence[int], limit: int) -> list[NeighbourEdge]:
        found = self._inner.links(seqs, limit)
        ends = sorted({seq for link in found for seq in (link.origin, link.other)})
        inside = {node.seq for node in self._inner.candidates("node", self._scope, ends, None)}
        return [link for link in found if link.origin in inside and link.other in inside]

    def degrees(self, seqs: Sequence[int]) -> dict[int, int]:
        linked = [seq for seq, edges in self._inner.degrees(seqs).items() if edges]
        counts = Counter(link.origin for link in self.links(linked, NO_LIMIT))
        return {seq: counts[seq] for seq in seqs}
