"""sync: commit, pull and push."""

from msgspec.structs import replace

from abhi.errors import WaggleError
from abhi.remote.connect import connected
from abhi.remote.protocol import Progress, retrying
from abhi.sharing.push_plan import Sending as Sending
from abhi.sharing.remote_audience import update_audience
from abhi.verbs.sync.steps import (
    USUAL,
    Synced,
    commit_pending,
    pushable_remote,
    receive_changes,
    send_changes,
    sync_result,
)
from abhi.workspace.workspace import Workspace


def sync(
    workspace: Workspace, name: str | None = None, how: Sending = USUAL, *, progress: Progress | None = None
) -> Synced:
    """Commit, pull and push."""
    remote = pushable_remote(workspace, name, how)
    with connected(workspace.store, workspace.keys, remote, progress) as connection:
        fetched = retrying(connection.fetch)
        remote = update_audience(workspace, remote, fetched)
        commit_pending(workspace, how)
        pulled = receive_changes(workspace, remote, fetched, "contradict", dry_run=False)
        try:
            pushed = send_changes(workspace, remote, connection, fetched, how)
        except WaggleError as error:
            if pulled.changed:
                error.args = (f"pulled {pulled.changes.describe()}, but did not push: {error}",)
            raise
    return replace(sync_result(remote, connection, fetched), pulled=pulled, pushed=pushed)
