"""repo status: the checked-out notes, compared with git and with the user's own memory."""

from msgspec import Struct

from abhi import git
from abhi.model import moved
from abhi.model.kinds import NODES
from abhi.model.visible import visible_records
from abhi.notes.folder import NAME, NOTES
from abhi.verbs.repo.work_tree import NoteRef, file_names, note_ref, required_mount, work_tree
from abhi.workspace.with_notes import notes_top, project_of_notes
from abhi.workspace.workspace import Workspace

_MARK = moved.MOVED.encode()


class RepoStatus(Struct, frozen=True, kw_only=True):
    work_tree: str
    project: str
    note_count: int = 0
    uncommitted: list[str] = []  # the paths of the notes that differ from git's last commit
    broken: dict[str, str] = {}  # why each of these files is skipped, by its path
    open_conflicts: int = 0
    missing: list[NoteRef] = []  # nodes that the user moved to the repository, and that this work tree lacks


def repo_status(workspace: Workspace) -> RepoStatus:
    """Describe the checked-out notes. On a branch that has no notes, every moved node is reported as missing."""
    top = work_tree(workspace)
    mount = required_mount(workspace) if notes_top(workspace) else None
    project, names = project_of_notes(workspace, top), file_names(mount) if mount else {}
    with workspace.store.reading():
        marked = (line for run in workspace.store.graph.node_runs([project]) for line in run if _MARK in line)
        own = [node for line in marked for node in visible_records(NODES, line)[:1] if moved.is_moved(node.fields)]
    entries = mount.entries() if mount else {}
    return RepoStatus(
        work_tree=str(top),
        project=project,
        note_count=len(names),
        uncommitted=git.uncommitted(top, NAME),
        broken={f"{NAME}/{NOTES}/{name}": entry.problem for name, entry in sorted(entries.items()) if entry.problem},
        open_conflicts=len(mount.cache.graph.contested()) if mount else 0,
        missing=[note_ref(node) for node in own if node.id not in names],
    )
