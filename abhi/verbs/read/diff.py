"""diff: what differs between two files, commits or the working graph."""

from msgspec import Struct

from abhi.diff import Diff
from abhi.diff import diff as diff_snapshots
from abhi.file.source import Source
from abhi.sharing.access import Access, access_of
from abhi.workspace.sources import Ref, notes_named, opened
from abhi.workspace.workspace import Workspace


class Compared(Struct, frozen=True):
    """The result of `diff`."""

    input_path_a: str
    input_path_b: str
    diff: Diff
    access_a: Access | None = None  # each file's view, readers and signer; None for a database or a commit
    access_b: Access | None = None


def diff(workspace: Workspace, old: Ref = None, new: Ref = None) -> Compared:
    """What changed from `old` (by default the last commit) to `new` (by default the working graph).

    A file with a view is compared with that view of the working graph. Given alone, a folder of notes is compared with
    git's last commit, and a commit's folder with the one that is checked out.
    """
    with opened(workspace) as sources:
        if new is None and (notes := notes_named(workspace, old)):
            from abhi.workspace.note_sources import with_checked_out

            before, after = (side.source() for side in with_checked_out(workspace, notes))
        else:
            before, after = _head(workspace) if old is None else sources.open(old), sources.open(new)
        if after.format != "working":
            found = diff_snapshots(before.snapshot(), after.snapshot())
        elif before.view.narrows:
            from abhi.merge.within import within_view

            found = diff_snapshots(before.snapshot(), within_view(after.snapshot(), before))
        else:
            with workspace.store.reading():
                found = diff_snapshots(before.snapshot(), after.snapshot(), workspace.store.graph)
        access = (None if side.is_database else access_of(side, workspace.keys) for side in (before, after))
        return Compared(before.name, after.name, found, *access)


def _head(workspace: Workspace) -> Source:
    """Return the last commit as a source, which is empty before the first commit."""
    from abhi.history import commits

    snapshot = commits.snapshot_of(workspace.store, commits.head(workspace.store))
    return Source(name="HEAD", format="commit", snapshot=lambda: snapshot)
