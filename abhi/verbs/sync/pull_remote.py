"""pull REMOTE: merge what a remote holds into the working graph."""

from msgspec.structs import replace

from abhi.merge.strategy import Strategy
from abhi.remote import registry
from abhi.remote.connect import connected
from abhi.remote.protocol import Progress, retrying
from abhi.sharing.push_plan import Sending as Sending
from abhi.sharing.remote_audience import update_audience
from abhi.verbs.sync.steps import Synced, receive_changes, sync_result
from abhi.workspace.workspace import Workspace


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
    with connected(workspace.store, workspace.keys, remote, progress, dry_run=dry_run) as connection:
        fetched = retrying(connection.fetch)
        remote = update_audience(workspace, remote, fetched, dry_run=dry_run)
        pulled = receive_changes(workspace, remote, fetched, strategy, dry_run=dry_run)
    return replace(sync_result(remote, connection, fetched), pulled=pulled, dry_run=dry_run)
