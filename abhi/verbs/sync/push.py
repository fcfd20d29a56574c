"""push: send this machine's changes to a remote."""

from msgspec.structs import replace

from abhi.remote.connect import connected
from abhi.remote.protocol import Progress, retrying
from abhi.sharing.push_plan import Sending as Sending
from abhi.sharing.remote_audience import update_audience
from abhi.verbs.sync.steps import USUAL, Synced, commit_pending, pushable_remote, send_changes, sync_result
from abhi.workspace.workspace import Workspace


def push(
    workspace: Workspace, name: str | None = None, how: Sending = USUAL, *, progress: Progress | None = None
) -> Synced:
    """Commit, and merge what may be shared into the remote. What the remote holds stays, seen here or not."""
    remote = pushable_remote(workspace, name, how)
    with connected(workspace.store, workspace.keys, remote, progress) as connection:
        fetched = retrying(connection.fetch)
        remote = update_audience(workspace, remote, fetched)
        commit_pending(workspace, how)
        pushed = send_changes(workspace, remote, connection, fetched, how)
    return replace(sync_result(remote, connection, fetched), pushed=pushed)
