"""push, pull from a remote, sync and prune.

Nothing remembers what was exchanged before. Each run compares the two sides as they are, so an undone pull
comes again, and whatever a remote has lost is sent again.
"""

from contextlib import nullcontext

from msgspec import Struct
from msgspec.structs import replace

from abhi.errors import WaggleError
from abhi.merge.strategy import Strategy
from abhi.remote import registry
from abhi.remote.connecting import connected, retrying, unwatched
from abhi.remote.link import Fetched, Link, Progress, Swept
from abhi.remote.registry import Remote
from abhi.verbs.commits import commit
from abhi.verbs.remote_audience import settled
from abhi.verbs.remote_shares import to_pull, widened
from abhi.verbs.sending import Sending as Sending
from abhi.verbs.sending import Sent, check_branch, outgoing
from abhi.verbs.taking import Arrival, Taken, take
from abhi.verbs.trusting import UntrustedError, signer_of
from abhi.verbs.workspace import Workspace

USUAL = Sending()


class Synced(Struct, frozen=True, kw_only=True):
    remote: Remote
    pulled: Taken | None = None  # None if that was not asked for
    pushed: Sent | None = None
    pruned: Swept | None = None
    pending: int  # other machines' pushes that have not wholly arrived
    bytes_sent: int
    bytes_received: int
    dry_run: bool = False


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
    with connected(workspace.store, workspace.keys, remote, progress, dry_run=dry_run) as link:
        fetched = retrying(link.fetch)
        remote = settled(workspace, remote, fetched, dry_run=dry_run)
        pulled = _receive(workspace, remote, fetched, strategy, dry_run=dry_run)
    return replace(_result(remote, link, fetched), pulled=pulled, dry_run=dry_run)


def push(
    workspace: Workspace, name: str | None = None, how: Sending = USUAL, *, progress: Progress | None = None
) -> Synced:
    """Commit, and merge what may be shared into the remote. What the remote holds stays, seen here or not."""
    remote = _pushable(workspace, name, how)
    with connected(workspace.store, workspace.keys, remote, progress) as link:
        fetched = retrying(link.fetch)
        remote = settled(workspace, remote, fetched)
        _commit(workspace, how)
        pushed = _send(workspace, remote, link, fetched, how)
    return replace(_result(remote, link, fetched), pushed=pushed)


def sync(
    workspace: Workspace, name: str | None = None, how: Sending = USUAL, *, progress: Progress | None = None
) -> Synced:
    """Commit, pull and push."""
    remote = _pushable(workspace, name, how)
    with connected(workspace.store, workspace.keys, remote, progress) as link:
        fetched = retrying(link.fetch)
        remote = settled(workspace, remote, fetched)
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
    from abhi.remote.folder_link import FolderLink

    remote = _pushable(workspace, name, how)
    if remote.kind == "server":
        raise WaggleError(f"{remote.name} is a server, which keeps its own history", "run `waggle purge` there")
    if remote.kind == "file":
        return push(workspace, name, how, progress=progress)  # a file never holds replaced text
    link = FolderLink(workspace.store, workspace.keys, remote, progress or unwatched)

    def attempt() -> Synced:
        fetched = link.fetch(skip_damage=everything)
        _commit(workspace, how)
        cleared, pushed = outgoing(workspace, settled(workspace, remote, fetched), fetched, how)
        swept = link.rewrite(cleared, everything=everything)
        return replace(_result(remote, link, fetched), pushed=pushed, pruned=swept, pending=0)

    return retrying(attempt)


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


def _receive(workspace: Workspace, remote: Remote, fetched: Fetched, strategy: Strategy, *, dry_run: bool) -> Taken:
    _check_trust(workspace, remote, fetched)
    fetched = to_pull(workspace.store, remote, fetched)
    with nullcontext(fetched.snapshot) if dry_run else widened(workspace, remote, fetched) as theirs:
        return take(
            workspace.store, Arrival(theirs, workspace.author, f"Pull {remote.name}", strategy), dry_run=dry_run
        )


def _pushable(workspace: Workspace, name: str | None, how: Sending) -> Remote:
    remote = registry.find(workspace.store, name)
    check_branch(workspace, remote, how)
    return remote


def _send(workspace: Workspace, remote: Remote, link: Link, first: Fetched, how: Sending) -> Sent:
    unused = [first]

    def attempt() -> Sent:
        fetched = unused.pop() if unused else link.fetch()
        cleared, sent = outgoing(workspace, settled(workspace, remote, fetched), fetched, how)
        if sent.changed or fetched.untidy:
            link.publish(cleared)
        return sent

    return retrying(attempt)
