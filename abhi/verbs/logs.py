"""status, log and blame."""

from collections import defaultdict
from functools import partial
from itertools import islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from abhi import canonical, diff, git, times
from abhi.errors import NotFoundError
from abhi.history import commits, purge_notices, refs, revisions, senders, walk
from abhi.history.looking_back import LookingBack
from abhi.model import line as lines
from abhi.model import sides
from abhi.model.kinds import NODES
from abhi.model.record import Name, Stamp
from abhi.snapshot.changes import Change, Changes, no_changes
from abhi.snapshot.summary import Commit
from abhi.store.protocol import Store
from abhi.verbs.counts import Counts, count_changes
from abhi.verbs.workspace import Workspace

_LISTED = 20


class Pending(Struct, frozen=True):
    id: str
    classification: str
    label: str


class Status(Struct, frozen=True, kw_only=True):
    branch: str
    head: Commit | None
    clean: bool
    changes: Counts
    nodes: list[Pending]  # the first of those that changed
    open_conflicts: int
    purges_pending: int  # records that were purged elsewhere, and whose text this machine's history still holds
    files_without_driver: list[str]  # .abhi files that git tracks, and would fail to merge


class Entry(Struct, frozen=True):
    commit: Commit
    refs: list[str]  # the branches and tags at it
    patch: diff.Diff | None = None  # against its first parent


class Blame(Struct, frozen=True):
    node_id: str
    field: str
    value: object
    author: str  # through a team server, the key's owner; empty if it came from a file without versions
    time: str
    commit_id: str | None  # where it arrived on this machine; None if it is uncommitted
    claimed_author: str = ""  # the name that the edit itself carries, if that is another


def status(workspace: Workspace, folder: Path | None = None) -> Status:
    """What has changed since the last commit. With a `folder`, also whether git there can merge memory files."""
    store = workspace.store
    with store.reading():
        pending = store.graph.pending()
        first: Changes = no_changes() | {NODES: dict(islice(pending[NODES].items(), _LISTED))}
        nodes = diff.compare(*diff.faces_of(first))[NODES]
        return Status(
            branch=refs.current_branch(store),
            head=commits.head(store),
            clean=not any(pending.values()),
            changes=count_changes(pending),
            nodes=[Pending(one.face.id, one.classification, one.face.fields.get("label", "")) for one in nodes],
            open_conflicts=len(store.graph.contested()),
            purges_pending=len(purge_notices.waiting(store)),
            files_without_driver=git.files_without_driver(folder) if folder and workspace.opens_files else [],
        )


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
) -> list[Entry]:
    """Commits, newest first. `revision` may be a node's id too. A bare `until` date includes that day."""
    store = workspace.store
    start, end = times.parse(since) if since else "", _end_of(until)
    with store.reading():
        tip = revisions.find(store, revision) if revision else commits.head(store)
        if revision and tip is None:
            tip, node_id = commits.head(store), node_id or revision
        names = _names(store)
        tips = [commits.read(store, id) for id in names] if all_branches else [tip] if tip else []
        trail = walk.Trail(store, NODES, _node_line(store, node_id)) if node_id else None
        found = trail.changes(tips) if trail else walk.newest_first(store, tips)
        dated = (commit for commit in found if start <= commit.time <= end)
        entries = [Entry(commit, names.get(commit.id, [])) for commit in islice(dated, limit)]
        if not patches:
            return entries
        patch = partial(_node_patch, trail) if trail else partial(_patch, store, LookingBack(store))
        return [replace(entry, patch=patch(entry.commit)) for entry in entries]


def _end_of(until: str | None) -> str:
    if not until:
        return "9"
    moment = times.parse(until)
    return moment if ":" in until else f"{moment[:10]}T24"


def _names(store: Store) -> dict[str, list[str]]:
    names = defaultdict(list)
    for prefix, shown in ((refs.BRANCHES, ""), (refs.TAGS, "tag: ")):
        for name, id in store.settings.under(prefix).items():
            names[id].append(shown + name)
    return names


def _node_line(store: Store, prefix: str) -> bytes:
    """A deleted node has a history too."""
    from abhi.verbs.draft import lookup

    try:
        id = lookup(store.graph, prefix, NODES).record
    except NotFoundError:
        held = commits.working(store).lines_with(NODES, [b'","' + canonical.encode(prefix)[1:-1]])
        found = [line for line in held if lines.key(line).id.startswith(prefix)]
        if len(found) != 1:
            raise NotFoundError(f"{prefix!r} does not name one commit, branch or node") from None
        return found[0]
    return store.graph.lines(NODES, [id])[id]


def _patch(store: Store, index: LookingBack, commit: Commit) -> diff.Diff:
    parent = commits.read(store, commit.parents[0]) if commit.parents else None
    index.move_to(after := commits.snapshot_of(store, commit))
    return diff.diff(commits.snapshot_of(store, parent), after, index)


def _node_patch(trail: walk.Trail, commit: Commit) -> diff.Diff:
    change = Change(trail.line_at(commit.parents[0]) if commit.parents else None, trail.line_at(commit.id))
    return diff.Diff(diff.compare(*diff.faces_of(no_changes() | {NODES: {"": change}})), {})


def blame(workspace: Workspace, node_id: str) -> list[Blame]:
    """Who wrote each field of a node, and when. Authors travel in files, so this sees past pulls."""
    store = workspace.store
    with store.reading():
        line, head = _node_line(store, node_id), commits.head(store)
        record, trail = lines.decode(line), walk.Trail(store, NODES, line)
        arrived: dict[str, str] = {}
        for commit in trail.changes([head] if head else []):  # the oldest that knows a version writes last
            arrived |= dict.fromkeys(lines.decode(trail.line_at(commit.id) or line).known, commit.id)
        notes = senders.load(store, [record.id]).get(record.id, {})

    def blamed(side_id: str, name: Name, value: object, writer: Stamp) -> Blame:
        field, author = ".".join(name) if name[0] == "metadata" else name[0], senders.author_of(notes, name[0], writer)
        claimed = "" if author == writer.by else writer.by
        return Blame(side_id, field, value, author, writer.at or record.created, arrived.get(writer.id), claimed)

    reading = sides.read(NODES, record)
    if not reading.sides:
        return [blamed(record.id, (senders.DELETED,), True, record.versions[-1].stamp)]
    return [
        blamed(side.id, name, canonical.decode(cell.value), cell.writer)
        for number, side in enumerate(reading.sides)
        for name, cell in sorted(side.cells.items())
        if name != ("updated_at",) and (not number or name in reading.disputed)
    ]
