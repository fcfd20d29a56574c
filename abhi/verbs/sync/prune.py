"""remote prune: remove replaced, deleted and purged text from a remote."""

from msgspec.structs import replace

from abhi.errors import WaggleError
from abhi.remote.connect import unwatched
from abhi.remote.protocol import Progress, retrying
from abhi.sharing.push_plan import Sending as Sending
from abhi.sharing.push_plan import outgoing
from abhi.sharing.remote_audience import settled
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
    link = FolderRemote(workspace.store, workspace.keys, remote, progress or unwatched)

    def attempt() -> Synced:
        fetched = link.fetch(skip_damage=everything)
        commit_pending(workspace, how)
        cleared, pushed = outgoing(workspace, settled(workspace, remote, fetched), fetched, how)
        swept = link.rewrite(cleared, everything=everything)
        return replace(sync_result(remote, link, fetched), pushed=pushed, pruned=swept, pending=0)

    return retrying(attempt)
