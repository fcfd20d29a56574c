"""Fast paths for filtering the working graph: update a cached result, or read one conversation from the tables."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from abhi import canonical
from abhi.history import commits
from abhi.model.kinds import EDGES, NODES, TEXT_FIELD
from abhi.model.projects import name_groups
from abhi.snapshot import patch
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Commit, View
from abhi.store.project_records import projects_in
from abhi.store.protocol import Store
from abhi.store.setting_keys import CACHED_SHARES
from abhi.views import ignore
from abhi.views.incremental import FilterResult, IncrementalFilter
from abhi.views.private import Private
from abhi.views.restrict import Findings
from abhi.workspace.database_sources import shareable


class _Cached(Struct, frozen=True):
    rules: str  # a fingerprint of what else the share depends on
    whole: str  # roots of trees
    share: str
    findings: Findings
    has_stand_ins: bool
    ignored_turns: frozenset[str] = frozenset()


_CACHED = CACHED_SHARES.holding(_Cached)


def filter_cached(
    store: Store, whole: Snapshot, view: View, private: Private, salt: str, rule_files: Sequence[Path]
) -> FilterResult:
    """Fast path for `IncrementalFilter.filter`, which caches the result if `whole` is the working graph."""
    key = canonical.fingerprint(view, list(map(bytes, rule_files)))
    known = projects_in(store) if rule_files else []
    rules = canonical.fingerprint(
        sorted(private.muted_sessions), [path.read_bytes() for path in rule_files], name_groups(known)
    )
    incremental = IncrementalFilter(view, private, ignore.load(rule_files, lambda: known), salt)
    with store.reading():
        if not is_working_graph(store, whole):
            return incremental.filter(whole)
        stored = _CACHED.get(store, key)
        earlier = _as_result(store, stored, rules) if stored else None
        result = (earlier and incremental.follow(earlier, whole, store.graph.lines)) or incremental.filter(whole)
    if not (earlier and earlier.whole.tree == whole.tree):
        with store.writing():
            if _CACHED.get(store, key) == stored and is_working_graph(store, whole):  # a purge may have run meanwhile
                roots = commits.put_tree(store, whole), commits.put_tree(store, result.share)
                cached = _Cached(rules, *roots, result.findings, result.has_stand_ins, result.ignored_turns)
                _CACHED.set(store, key, cached)
    return result


def around_conversation(store: Store, whole: Snapshot, session_id: str) -> Snapshot:
    """Fast path for `restrict` to one conversation: return its records alone, since it may quote no other."""
    with store.reading():
        if not is_working_graph(store, whole):
            return whole
        found = {kind: store.graph.conversation_lines(kind, session_id) for kind in TEXT_FIELD}
        found[EDGES] = store.graph.edge_lines_at(found[NODES])
    fresh = dict(whole.fresh)
    part = {kind: patch.build(kind, by_id.values(), fresh, whole.name) for kind, by_id in found.items()}
    return replace(whole, tree=whole.tree | part, fresh=fresh)


def is_working_graph(store: Store, whole: Snapshot) -> bool:
    """Whether `whole` still is the working graph, less what is private."""
    return shareable(store, commits.working(store)).tree == whole.tree


def _as_result(store: Store, cached: _Cached, rules: str) -> FilterResult | None:
    if cached.rules != rules or store.objects.missing([cached.whole, cached.share]):
        return None
    whole, share = (commits.snapshot_of(store, Commit(tree=root)) for root in (cached.whole, cached.share))
    return FilterResult(whole, share, cached.findings, cached.has_stand_ins, cached.ignored_turns)
