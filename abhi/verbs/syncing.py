"""push, pull from a remote, sync and prune.

Nothing here remembers what was exchanged before. Each run compares the two sides as they are, so an undone pull
comes again, and whatever a remote has lost is sent again.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from abhi.conflicts import Conflict
from abhi.errors import WaggleError
from abhi.file.source import Source
from abhi.history import commits, purged, refs
from abhi.merge.snapshots import Merged, merge
from abhi.merge.strategy import Strategy
from abhi.model import line as lines
from abhi.model import stand_in
from abhi.model.kinds import NODES, TEXT_FIELD
from abhi.remote import places, registry, wire
from abhi.remote.link import Fetched, Link, Progress, RemoteChangedError, Swept
from abhi.remote.registry import Remote
from abhi.snapshot import changes
from abhi.snapshot.changes import Change, Changes
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Commit
from abhi.snapshot.vectors import Pooled
from abhi.verbs import secrets
from abhi.verbs.commits import commit
from abhi.verbs.counts import Counts, count_changes
from abhi.verbs.local import shareable
from abhi.verbs.pulls import pull_into_empty, pull_snapshot
from abhi.verbs.sharing import share
from abhi.verbs.trusting import UntrustedError, signer_of
from abhi.verbs.workspace import Workspace

T = TypeVar("T")
_ATTEMPTS = 32


class Received(Struct, frozen=True, kw_only=True):
    changes: Counts
    conflicts: list[Conflict]  # those that this pull opened
    commit: Commit | None  # None if nothing changed, or in a dry run
    changed: bool


class Sent(Struct, frozen=True, kw_only=True):
    changes: Counts  # to what the remote holds
    changed: bool
    projects: list[str]  # of the nodes and turns that went
    ignored: int  # records that .abhiignore kept back
    held_back: list[str]  # ids of nodes whose edits cannot go, since they quote what is outside the view
    allowed_secrets: int


class Synced(Struct, frozen=True, kw_only=True):
    remote: Remote
    pulled: Received | None = None  # None if that was not asked for
    pushed: Sent | None = None
    pruned: Swept | None = None
    pending: int  # other machines' pushes that have not wholly arrived
    bytes_sent: int
    bytes_received: int
    dry_run: bool = False


class Sending(Struct, frozen=True, kw_only=True):
    """How to push."""

    message: str = ""  # for the commit, which stays on this machine
    this_branch: bool = False  # even if the remote was set up on another
    force: bool = False  # even if it would send secrets
    remember_forced: bool = True  # and do not ask about those secrets again


USUAL = Sending()


def pull_remote(
    workspace: Workspace,
    name: str | None = None,
    *,
    strategy: Strategy = "contradict",
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Synced:
    """Merge all that has arrived at a remote into the working graph. For `strategy`, left is this machine."""
    remote = registry.find(workspace.store, name)
    with connected(workspace, remote, progress, dry_run=dry_run) as link:
        fetched = retrying(link.fetch)
        pulled = _receive(workspace, remote, fetched, strategy, dry_run=dry_run)
    return replace(_result(remote, link, fetched), pulled=pulled, dry_run=dry_run)


def push(
    workspace: Workspace, name: str | None = None, how: Sending = USUAL, *, progress: Progress | None = None
) -> Synced:
    """Commit, and merge what may be shared into the remote. What the remote holds stays, seen here or not."""
    remote = _pushable(workspace, name, how)
    with connected(workspace, remote, progress) as link:
        fetched = retrying(link.fetch)
        _commit(workspace, how)
        pushed = _send(workspace, remote, link, fetched, how)
    return replace(_result(remote, link, fetched), pushed=pushed)


def sync(
    workspace: Workspace, name: str | None = None, how: Sending = USUAL, *, progress: Progress | None = None
) -> Synced:
    """Commit, pull and push."""
    remote = _pushable(workspace, name, how)
    with connected(workspace, remote, progress) as link:
        fetched = retrying(link.fetch)
        _commit(workspace, how)
        pulled = _receive(workspace, remote, fetched, "contradict", dry_run=False)
        try:
            pushed = _send(workspace, remote, link, fetched, how)
        except WaggleError as error:
            if pulled.changed:
                error.args = (f"pulled {pulled.changes.describe()}, but did not push: {error}",)
            raise
    return replace(_result(remote, link, fetched), pulled=pulled, pushed=pushed)


def prune_remote(
    workspace: Workspace,
    name: str | None = None,
    how: Sending = USUAL,
    *,
    everything: bool = False,
    progress: Progress | None = None,
) -> Synced:
    """Push, and remove replaced, deleted and purged text from the remote.

    With `everything`, also remove what is damaged or has not wholly arrived.
    """
    from abhi.remote.objects import ObjectsLink

    remote = _pushable(workspace, name, how)
    if remote.kind == "server":
        raise WaggleError(f"{remote.name} is a server, which keeps its own history", "run `waggle purge` there")
    if remote.kind == "file":
        return push(workspace, name, how, progress=progress)  # a file never holds replaced text
    link = ObjectsLink(workspace.store, remote, progress or _unwatched, skip_damage=everything)

    def attempt() -> Synced:
        fetched = link.fetch()
        _commit(workspace, how)
        snapshot, pushed, _ = _outgoing(workspace, remote, fetched, how)
        swept = link.rewrite(snapshot, everything=everything)
        return replace(_result(remote, link, fetched), pushed=pushed, pruned=swept, pending=0)

    return retrying(attempt)


@contextmanager
def connected(
    workspace: Workspace, remote: Remote, progress: Progress | None = None, *, dry_run: bool = False
) -> Iterator[Link]:
    if remote.kind == "file":
        from abhi.remote.single_file import FileLink, turn_at

        with turn_at(Path(remote.url)):
            yield FileLink(Path(remote.url), registry.key_of(workspace.store, remote), workspace.keys)
    elif remote.kind == "server":
        from abhi.remote.server import ServerLink

        yield ServerLink(workspace.store, remote, progress or _unwatched, dry_run=dry_run)
    else:
        from abhi.remote.objects import ObjectsLink

        yield ObjectsLink(workspace.store, remote, progress or _unwatched, dry_run=dry_run)


def retrying(action: Callable[[], T]) -> T:
    for _ in range(_ATTEMPTS):
        with suppress(RemoteChangedError):
            return action()
    return action()


def _unwatched(*_: object) -> None:
    """The progress of a transfer that nobody watches."""


def _result(remote: Remote, link: Link, fetched: Fetched) -> Synced:
    traffic = link.traffic
    return Synced(remote=remote, pending=fetched.pending, bytes_sent=traffic.sent, bytes_received=traffic.received)


def _commit(workspace: Workspace, how: Sending) -> None:
    if workspace.store.graph.has_pending():  # a commit counts the whole graph, even if it has nothing to record
        commit(workspace, how.message)


def _check_trust(workspace: Workspace, remote: Remote, fetched: Fetched) -> None:
    keys = workspace.keys
    if fetched.source:
        signer_of(fetched.source, keys)
    elif keys.require_signature or keys.expect_signature:
        raise UntrustedError(
            f"a signature is required, and pushes to {remote.url} have none",
            "exchange signed .abhi files, or set WAGGLE_REQUIRE_SIGNATURE=false for this command",
        )


def _receive(workspace: Workspace, remote: Remote, fetched: Fetched, strategy: Strategy, *, dry_run: bool) -> Received:
    _check_trust(workspace, remote, fetched)
    store, theirs, author, message = workspace.store, fetched.snapshot, workspace.author, f"Pull {remote.name}"
    if not dry_run and (taken := pull_into_empty(store, theirs, author, message)):
        counts, made, conflicts = taken
        return Received(changes=counts, conflicts=conflicts, commit=made, changed=True)
    found, made, conflicts = pull_snapshot(store, theirs, author, message, strategy=strategy, dry_run=dry_run)
    return Received(changes=count_changes(found), conflicts=conflicts, commit=made, changed=any(found.values()))


def _pushable(workspace: Workspace, name: str | None, how: Sending) -> Remote:
    remote = registry.find(workspace.store, name)
    _check_branch(workspace, remote, how)
    return remote


def _check_branch(workspace: Workspace, remote: Remote, how: Sending) -> None:
    branch = refs.current_branch(workspace.store)
    if branch != remote.branch and not how.this_branch:
        raise WaggleError(
            f"{remote.name} follows the branch {remote.branch}, and this is {branch}, so nothing was sent",
            f"run `waggle switch {remote.branch}`, or give --this-branch to share {branch} for good",
        )


def _send(workspace: Workspace, remote: Remote, link: Link, first: Fetched, how: Sending) -> Sent:
    unused = [first]

    def attempt() -> Sent:
        fetched = unused.pop() if unused else link.fetch()
        snapshot, sent, complete = _outgoing(workspace, remote, fetched, how)
        if sent.changed or fetched.untidy:
            link.publish(snapshot, complete=complete)
        return sent

    return retrying(attempt)


def _outgoing(workspace: Workspace, remote: Remote, fetched: Fetched, how: Sending) -> tuple[Snapshot, Sent, bool]:
    """The remote's snapshot with this machine's share merged in, what that adds, and whether the share is whole."""
    store, theirs = workspace.store, fetched.snapshot
    with store.reading():
        _check_branch(workspace, remote, how)  # another process may have switched meanwhile
        ours = shareable(store, commits.working(store))
    path = Path(remote.url)
    folder = None if places.is_bucket(remote.url) else path.parent if remote.kind == "file" else path
    source = Source(name="the working graph", format="working", snapshot=lambda: ours)
    view = wire.Projects(names=fetched.projects, **asdict(remote.view)) if fetched.projects else remote.view
    shared = share(workspace, source, view, folder=folder, sift=bool(fetched.projects))
    merged = merge(theirs, shared.snapshot)
    found = _without_purged(workspace, merged)
    allowed = _check_secrets(workspace, remote, found, how) if any(found.values()) else 0
    sent = Sent(
        changes=count_changes(found),
        changed=any(found.values()),
        projects=_projects(found),
        ignored=shared.ignored,
        held_back=_held_back(merged, ours),
        allowed_secrets=allowed,
    )
    snapshot = replace(changes.apply(theirs, found), vectors=Pooled(theirs.vectors, shared.snapshot.vectors))
    return snapshot, sent, shared.complete


def _without_purged(workspace: Workspace, merged: Merged) -> Changes:
    """The changes to the remote. A purge reaches a record there even if it has since left this machine's share."""
    differing = {
        kind: {id: Change(entry.left, entry.merged) for id, entry in by_id.items()}
        for kind, by_id in merged.entries.items()
    }
    return {
        kind: {id: change for id, change in by_id.items() if change.old != change.new}
        for kind, by_id in purged.kept_out(workspace.store, differing, workspace.author).items()
    }


def _held_back(merged: Merged, ours: Snapshot) -> list[str]:
    """A stand-in is skipped where its original is, so it cannot carry an edit to a node that once went whole."""
    entries = merged.entries[NODES]
    skipped = (stand_in.original_of(entry.right) for entry in entries.values() if entry.merged is None)
    there = {id: lines.decode(line) for id in skipped if id in entries and id and (line := entries[id].left)}
    return sorted(id for id, line in ours.find(NODES, there).items() if lines.decode(line).heads - there[id].known)


def _check_secrets(workspace: Workspace, remote: Remote, found: Changes, how: Sending) -> int:
    """Scan only what is new to the remote: a secret that somebody else put there must not stop this machine."""
    new = {kind: {id: Change(None, change.new) for id, change in by_id.items()} for kind, by_id in found.items()}
    try:
        return secrets.check(
            changes.apply(Snapshot(), new),
            workspace.store,
            encrypted=remote.encrypted,
            force=how.force,
            remember=how.remember_forced,
        )
    except secrets.SecretsError as error:
        error.hint = "remove it with `waggle purge ID`, keep it back with .abhiignore, or run `waggle push --force`"
        raise


def _projects(found: Changes) -> list[str]:
    written = (new for kind in TEXT_FIELD for _, new in found[kind].values() if new)
    return sorted({lines.parts(line).fields.get("project", "") for line in written})
