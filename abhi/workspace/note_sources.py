"""A folder of notes as a snapshot, from the disk or from git's history, and a file from git's history."""

import io
import os
import warnings
from functools import cache, cached_property
from pathlib import Path

from msgspec.structs import replace

from abhi import git
from abhi.errors import DamagedError, NotFoundError, WaggleWarning
from abhi.file.formats import FileOpener
from abhi.file.source import Source
from abhi.notes import config, records
from abhi.notes.folder import NAME, NOTES, DiskFolder, Folder, GitFolder, folder_at
from abhi.paths import usable_path
from abhi.snapshot import patch
from abhi.snapshot import tree as trees
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.workspace.projects.repository import locate
from abhi.workspace.with_notes import project_of_notes
from abhi.workspace.workspace import Workspace


class NotesRead:
    """Every note of a folder. The files are read on first use."""

    def __init__(self, folder: Folder, project: str, place: Path) -> None:
        """`place` is where the folder is, or would be if it were checked out."""
        self.folder, self.project, self.place = folder, project, place

    @cached_property
    def loaded(self) -> records.Loaded:
        owner = records.Owner(self.project, [config.project_name(self.folder)])
        return records.load({}, self.folder.names(), (), self.folder.read, owner)

    @property
    def problems(self) -> dict[str, str]:
        """Why each broken note is broken, by its path."""
        entries = sorted(self.loaded.entries.items())
        return {self.folder.path_of(name): entry.problem for name, entry in entries if entry.problem}

    @cached_property
    def snapshot(self) -> Snapshot:
        """Return a snapshot of the notes that are not broken."""
        fresh: dict[str, bytes] = {}
        name = self.folder.name
        built = {kind: patch.build(kind, held.values(), fresh, name) for kind, held in self.loaded.lines.items()}
        return Snapshot(trees.empty() | built, fresh=fresh, name=name)

    def source(self) -> Source:
        view = View(project=self.project, transcripts=False, embeddings=False)
        return Source(
            name=self.folder.name, format="notes", snapshot=cache(self._with_warnings), view=view, place=self.place
        )

    def _with_warnings(self) -> Snapshot:
        for path, problem in self.problems.items():
            warnings.warn(f"skipped {path}: {problem}", WaggleWarning, stacklevel=2)
        return self.snapshot


def on_disk(workspace: Workspace | None, path: Path, name: str = "") -> NotesRead:
    folder = DiskFolder(path, name)
    top = git.work_tree_of(path.absolute().parent / ".git")
    is_mounted = top is not None and path.absolute().parent.resolve() == top and path.absolute().name == NAME
    project = _project(workspace, folder, top if is_mounted else None)
    return NotesRead(folder, project, path.absolute())


def _project(workspace: Workspace | None, folder: Folder, top: Path | None) -> str:
    """`top` is given if the folder is the one that this work tree mounts."""
    if workspace and top:
        return project_of_notes(workspace, top)
    return config.project_name(folder) or (locate(top).name if top else "")


def in_git(workspace: Workspace | None, within: Path, revision: str, path: str) -> NotesRead:
    """The folder at `path` in a commit of the repository that holds `within`. It is empty if the commit has none."""
    top, name = git.work_tree_of(within / ".git") or within, f"{revision}:{path}"
    found = git.find_object(within, name)
    if found and found[1] != "tree":
        raise DamagedError(f"{name} is not a folder", "a symbolic link in its place is not followed")
    folder = GitFolder(top, found[0] if found else "", name)
    place = _place(within, path)
    project = _project(workspace, folder, top if place == top / NAME else None)
    return NotesRead(folder, project, place)


def _place(within: Path, path: str) -> Path:
    """Where the PATH of `REV:PATH` is in the work tree. As in git, it starts at the top unless it starts with a dot."""
    start = within.resolve() if path.startswith(("./", "../")) else git.work_tree_of(within / ".git") or within
    return Path(os.path.normpath(start / path))


def with_checked_out(workspace: Workspace, notes: NotesRead) -> tuple[NotesRead, NotesRead]:
    """A commit's folder and the one on the disk. For the one on the disk, the commit is the checked-out one."""
    if isinstance(notes.folder, GitFolder):
        return notes, on_disk(workspace, notes.place, os.path.relpath(notes.place))
    if not (earlier := in_commit(notes, "HEAD")):
        raise NotFoundError(f"{notes.folder.name} is in no git commit to compare it with", "give two snapshots")
    return earlier, notes


def in_commit(notes: NotesRead, revision: str) -> NotesRead | None:
    """The same folder in a commit, or None if there is no such commit."""
    top = git.work_tree_of(notes.place / NOTES)
    if not top or revision.startswith("-") or not git.find_object(top, f"{revision}^{{commit}}"):
        return None
    found = in_git(None, top, revision, notes.place.resolve().relative_to(top).as_posix())
    return NotesRead(found.folder, notes.project, found.place)


def open_notes(workspace: Workspace | None, name: str, *, may_be_gone: bool) -> NotesRead | None:
    """The notes at a path or at `REV:PATH`, or None. With `may_be_gone`, a folder that is not there is empty."""
    if os.path.lexists(path := usable_path(name)):
        folder = folder_at(path)
        return on_disk(workspace, folder) if folder and (folder.is_symlink() or folder.is_dir()) else None
    revision, path_in_git = split_revision(name)
    here = Path.cwd()
    if not (revision and git.find_object(here, f"{revision}^{{tree}}")):
        return on_disk(workspace, path) if may_be_gone and not revision and path.name == NAME else None
    inside = path_in_git.rstrip("/")
    inside = inside.removesuffix(f"/{NOTES}") if inside.endswith(f"{NAME}/{NOTES}") else inside
    return in_git(workspace, here, revision, inside) if inside.endswith(NAME) else None


def split_revision(name: str) -> tuple[str, str]:
    """The revision and the path of `REV:PATH`, or two empty texts."""
    revision, _, path = name.partition(":")
    return (revision, path) if path and not revision.startswith("-") else ("", "")


def open_file_in_git(name: str, reader: FileOpener) -> Source | None:
    """A memory file as `REV:PATH`. None if git knows no such revision."""
    revision, path = split_revision(name)
    here = Path.cwd()
    if not (revision and git.find_object(here, f"{revision}^{{tree}}")):
        return None
    id, kind = git.find_object(here, name) or ("", "")
    if kind != "blob":
        raise NotFoundError(
            f"{revision} has no memory file or folder called {path}", "give the path from the top of the work tree"
        )
    return replace(reader.open(name, io.BytesIO(git.blobs(here, [id]).get(id, b""))), place=_place(here, path))
