"""log: the commits of a branch, or those that changed one node."""

from collections import defaultdict
from functools import partial
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from abhi import canonical, diff, times
from abhi.errors import NotFoundError
from abhi.history import commits, revisions, walk
from abhi.history.commit_index import CommitIndex
from abhi.model import line as lines
from abhi.model.kinds import NODES
from abhi.snapshot.changes import Change, no_changes
from abhi.snapshot.summary import Commit
from abhi.store.protocol import Store
from abhi.store.setting_keys import BRANCHES, TAGS
from abhi.workspace.workspace import Workspace


class LogEntry(Struct, frozen=True):
    commit: Commit
    refs: list[str]  # the branches and tags at it
    patch: diff.Diff | None = None  # against its first parent


def log(
    workspace: Workspace,
    revision: str | None = None,
    *,
    node_id: str | None = None,
    limit: int | None = None,
    since: str | None = None,
    until: str | None = None,
    all_branches: bool = False,
    patches: bool = False,
) -> list[LogEntry]:
    """Commits, newest first. `revision` may be a node's id too. A bare `until` date includes that day."""
    store = workspace.store
    start, end = times.parse(since) if since else "", _end_of(until)
    with store.reading():
        tip = revisions.find(store, revision) if revision else commits.head(store)
        if revision and tip is None:
            tip, node_id = commits.head(store), node_id or revision
        names = _names(store)
        tips = [commits.read(store, id) for id in names] if all_branches else [tip] if tip else []
        trail = walk.Trail(store, NODES, node_line(store, node_id)) if node_id else None
        found = trail.changes(tips) if trail else walk.newest_first(store, tips)
        dated = (commit for commit in found if start <= commit.time <= end)
        entries = [LogEntry(commit, names.get(commit.id, [])) for commit in islice(dated, limit)]
        if not patches:
            return entries
        patch = partial(_node_patch, trail) if trail else partial(_patch, store, CommitIndex(store))
        return [replace(entry, patch=patch(entry.commit)) for entry in entries]


def _end_of(until: str | None) -> str:
    if not until:
        return "9"
    moment = times.parse(until)
    return moment if ":" in until else f"{moment[:10]}T24"


def _names(store: Store) -> dict[str, list[str]]:
    names = defaultdict(list)
    for family, shown in ((BRANCHES, ""), (TAGS, "tag: ")):
        for name, id in family.all(store).items():
            names[id].append(shown + name)
    return names


def node_line(store: Store, prefix: str) -> bytes:
    """Return the line of the node whose id starts with `prefix`, even if it is deleted."""
    from abhi.workspace.draft import lookup

    try:
        id = lookup(store.graph, prefix, NODES).record
    except NotFoundError:
        held = commits.working(store).lines_with(NODES, [b'","' + canonical.encode(prefix)[1:-1]])
        found = [line for line in held if lines.key(line).id.startswith(prefix)]
        if len(found) != 1:
            raise NotFoundError(f"{prefix!r} does not name one commit, branch or node") from None
        return found[0]
    return store.graph.lines(NODES, [id])[id]


def _patch(store: Store, index: CommitIndex, commit: Commit) -> diff.Diff:
    parent = commits.read(store, commit.parents[0]) if commit.parents else None
    index.move_to(after := commits.snapshot_of(store, commit))
    return diff.diff(commits.snapshot_of(store, parent), after, index)


def _node_patch(trail: walk.Trail, commit: Commit) -> diff.Diff:
    change = Change(trail.line_at(commit.parents[0]) if commit.parents else None, trail.line_at(commit.id))
    return diff.Diff(diff.compare(*diff.visible_records_of(no_changes() | {NODES: {"": change}})), {})
