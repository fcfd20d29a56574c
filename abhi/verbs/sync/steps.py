"""The steps that push, pull, sync and prune share.

Nothing remembers what was exchanged before. Each run compares the two sides as they are, so an undone pull
comes again when the user pulls, and whatever a remote has lost is sent again.
"""

from contextlib import nullcontext

from msgspec import Struct

from abhi.merge.strategy import Strategy
from abhi.remote import registry
from abhi.remote.protocol import FetchResult, PruneResult, RemoteConnection, retrying
from abhi.remote.registry import Remote
from abhi.sharing import missing_rules
from abhi.sharing.push_filter import to_pull, widened
from abhi.sharing.push_plan import Sending as Sending
from abhi.sharing.push_plan import Sent, check_branch, outgoing
from abhi.sharing.remote_audience import update_audience
from abhi.verbs.exchange.commit import commit
from abhi.workspace import delayed_handoffs
from abhi.workspace.merge_in import MergeRequest, MergeResult, merge_in
from abhi.workspace.verify import UntrustedError, signer_of
from abhi.workspace.workspace import Workspace

USUAL = Sending()


class Synced(Struct, frozen=True, kw_only=True):
    """The result of a push, pull, sync or prune."""

    remote: Remote
    pulled: MergeResult | None = None  # None if that was not asked for
    pushed: Sent | None = None
    pruned: PruneResult | None = None
    pending: int  # other machines' pushes that have not wholly arrived
    bytes_sent: int
    bytes_received: int
    dry_run: bool = False


def sync_result(remote: Remote, connection: RemoteConnection, fetched: FetchResult) -> Synced:
    """Return a result with the connection's traffic, for the caller to add what was pulled or pushed."""
    traffic = connection.traffic
    return Synced(remote=remote, pending=fetched.pending, bytes_sent=traffic.sent, bytes_received=traffic.received)


def commit_pending(workspace: Workspace, how: Sending) -> None:
    if workspace.store.graph.has_pending():  # a commit counts the whole graph, even if it has nothing to record
        commit(workspace, how.message)


def _check_trust(workspace: Workspace, remote: Remote, fetched: FetchResult) -> None:
    keys = workspace.keys
    if fetched.source:
        signer_of(fetched.source, keys)
    elif keys.require_signature or keys.expect_signature:
        raise UntrustedError(
            f"a signature is required, and pushes to {remote.url} have none",
            "exchange signed .abhi files, or set WAGGLE_REQUIRE_SIGNATURE=false for this command",
        )


def receive_changes(
    workspace: Workspace, remote: Remote, fetched: FetchResult, strategy: Strategy, *, dry_run: bool
) -> MergeResult:
    """Merge what was fetched into the working graph, after checking any signature that is required."""
    _check_trust(workspace, remote, fetched)
    fetched = to_pull(workspace.store, remote, fetched)
    with nullcontext(fetched.snapshot) if dry_run else widened(workspace, remote, fetched) as theirs:
        merged = merge_in(
            workspace.store, MergeRequest(theirs, workspace.author, f"Pull {remote.name}", strategy), dry_run=dry_run
        )
    if not dry_run:
        delayed_handoffs.clear(workspace.store, remote.name, "pull")
    return merged


def pushable_remote(workspace: Workspace, name: str | None, how: Sending) -> Remote:
    """Return the remote, unless it follows another branch than the current one."""
    remote = registry.find(workspace.store, name)
    check_branch(workspace, remote, how)
    return remote


def send_changes(
    workspace: Workspace, remote: Remote, connection: RemoteConnection, first: FetchResult, how: Sending
) -> Sent:
    """Push this machine's share. If another machine changes the remote meanwhile, fetch it and try again."""
    unused = [first]

    def attempt() -> Sent:
        fetched = unused.pop() if unused else connection.fetch()
        cleared, sent = outgoing(workspace, update_audience(workspace, remote, fetched), fetched, how)
        if sent.changed or fetched.untidy:
            connection.publish(cleared)
        return sent

    sent = retrying(attempt)
    missing_rules.remember(workspace.store, forget_missing=True)
    delayed_handoffs.clear(workspace.store, remote.name, "push")
    return sent
