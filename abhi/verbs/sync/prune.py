"""remote prune: remove replaced, deleted and purged text from a remote."""

from msgspec.structs import replace

from abhi.errors import WaggleError
from abhi.remote.connect import no_progress
from abhi.remote.protocol import Progress, retrying
from abhi.sharing.push_plan import Sending as Sending
from abhi.sharing.push_plan import outgoing
from abhi.sharing.remote_audience import update_audience
from abhi.verbs.sync.push import push
from abhi.verbs.sync.steps import USUAL, Synced, commit_pending, pushable_remote, sync_result
from abhi.workspace.workspace import Workspace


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
    from abhi.remote.folder_remote import FolderRemote

    remote = pushable_remote(workspace, name, how)
    if remote.kind == "server":
        raise WaggleError(f"{remote.name} is a server, which keeps its own history", "run `waggle purge` there")
    if remote.kind == "file":
        return push(workspace, name, how, progress=progress)  # a file never holds replaced text
    connection = FolderRemote(workspace.store, workspace.keys, remote, progress or no_progress)

    def attempt() -> Synced:
        fetched = connection.fetch(skip_damage=everything)
        commit_pending(workspace, how)
        cleared, pushed = outgoing(workspace, update_audience(workspace, remote, fetched), fetched, how)
        swept = connection.rewrite(cleared, everything=everything)
        return replace(sync_result(remote, connection, fetched), pushed=pushed, pruned=swept, pending=0)

    return retrying(attempt)
