"""status: the current branch, and what has changed since its last commit."""

from itertools import islice
from pathlib import Path

from msgspec import Struct

from abhi import diff, git
from abhi.history import commits, purge_notices, refs
from abhi.model.kinds import NODES
from abhi.snapshot.changes import Changes, no_changes
from abhi.snapshot.summary import Commit
from abhi.workspace.change_counts import Counts, count_changes
from abhi.workspace.delayed_handoffs import Delay, list_delays
from abhi.workspace.workspace import Workspace

_LISTED = 20


class Pending(Struct, frozen=True):
    """A node with an uncommitted change."""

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
    delayed_handoffs: list[Delay]  # the automatic pulls, pushes and checkpoints that are waiting


def status(workspace: Workspace, folder: Path | None = None) -> Status:
    """What has changed since the last commit. With a `folder`, also whether git there can merge memory files."""
    store = workspace.store
    with store.reading():
        pending = store.graph.pending()
        first: Changes = no_changes() | {NODES: dict(islice(pending[NODES].items(), _LISTED))}
        nodes = diff.compare(*diff.visible_records_of(first))[NODES]
        return Status(
            branch=refs.current_branch(store),
            head=commits.head(store),
            clean=not any(pending.values()),
            changes=count_changes(pending),
            nodes=[Pending(one.face.id, one.classification, one.face.fields.get("label", "")) for one in nodes],
            open_conflicts=len(store.graph.contested()),
            purges_pending=len(purge_notices.waiting(store)),
            files_without_driver=git.files_without_driver(folder) if folder and workspace.opens_files else [],
            delayed_handoffs=list_delays(store) if workspace.opens_files else [],
        )
