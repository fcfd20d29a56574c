"""What the `repo` verbs share: finding the work tree and its notes, and naming a note in a result."""

from pathlib import Path

from msgspec import Struct

from abhi.errors import NotFoundError, WaggleError
from abhi.model.visible import VisibleRecord
from abhi.notes.folder import CONFIG, NAME, NOTES, DiskFolder
from abhi.workspace.mount import Mount
from abhi.workspace.projects.repository import locate
from abhi.workspace.with_notes import current_mount, project_of_notes
from abhi.workspace.workspace import Workspace


class NoteRef(Struct, frozen=True):
    node_id: str
    label: str
    path: str  # from the top of the work tree; empty if the tree has no file for the node


def note_ref(node: VisibleRecord, name: str = "") -> NoteRef:
    return NoteRef(node.id, node.fields.get("label", ""), f"{NAME}/{NOTES}/{name}" if name else "")


def work_tree(workspace: Workspace) -> Path:
    """The top of the git work tree that the workspace's folder is in."""
    place = locate(workspace.folder.resolve()) if workspace.folder else None
    if not (place and place.git_dir):
        raise WaggleError("this is not inside a git repository", "run it in the repository that is to hold the notes")
    return place.top


def required_mount(workspace: Workspace) -> Mount:
    """The work tree's notes as they are now. git keeps no empty folder, so a clone may have only config.toml."""
    top = work_tree(workspace)
    folder = DiskFolder(top / NAME)
    if not ((folder.path / CONFIG).exists() or (folder.path / NOTES).exists()):
        raise NotFoundError(f"this work tree has no {NAME} folder", "make one with `waggle repo init`")
    project_of_notes(workspace, top, record=True)
    folder.write({})
    mount = current_mount(workspace)
    assert mount
    return mount


def file_names(mount: Mount) -> dict[str, str]:
    """The file of each mounted node, by the node's id."""
    return {entry.node_id: name for name, entry in mount.entries().items() if entry.node_id}
