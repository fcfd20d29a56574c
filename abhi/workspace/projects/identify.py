"""Finding the project that a folder belongs to, and recording it for the next time and for other machines."""

import os
import warnings
from pathlib import Path
from urllib.parse import quote, unquote

from msgspec import Struct
from msgspec.structs import replace

from abhi import git
from abhi.errors import WaggleWarning
from abhi.history import admission
from abhi.model import projects
from abhi.model.projects import Project, identity
from abhi.model.record import new_stamp
from abhi.snapshot.snapshot import Snapshot
from abhi.store.protocol import Store
from abhi.store.setting_keys import COPIES, PROJECT_FOLDERS
from abhi.workspace.projects import names
from abhi.workspace.projects.moves import rewritten_records
from abhi.workspace.projects.repository import FolderIdentity, locate
from abhi.workspace.workspace import Workspace


class FolderNote(Struct, frozen=True, kw_only=True):
    """What this machine last saw in a folder. It never leaves the database."""

    id: str
    name: str
    remotes: list[str]  # their ids
    root_commit: str
    inode: int


_FOLDERS = PROJECT_FOLDERS.holding(FolderNote)


def project_of(workspace: Workspace, folder: str | os.PathLike[str], *, record: bool = False) -> str:
    """The name of the project of a folder's repository, or outside git of the folder. The folder may be gone.

    With `record`, the name is from then on this repository's and no other's. Ask for that before storing anything.
    """
    return project_at(workspace, locate(Path(folder).resolve()), record=record)


def project_at(workspace: Workspace, location: FolderIdentity, *, record: bool) -> str:
    if not (record or workspace.has_store):
        return location.name
    store = workspace.store
    known = names.projects_in(store)
    project = _identify(store, known, location)
    if not record or _is_recorded(store, project, location):
        return project.name
    if source := _cloned_from(location):
        project_at(workspace, source, record=True)
    lineage = location.lineage  # this may take a while, so before the lock
    with store.writing():
        known = names.projects_in(store)  # another process may have taken the name
        project = _identify(store, known, location)
        _record(store, _with_evidence(project, known, location, lineage), location, workspace.author)
    if not project.records and (kin := [one.name for one in known if one.lineage & lineage]):
        warnings.warn(
            f"this repository is a new project, {project.name}, though it began as {kin[0]} did; "
            f"if they are one, run `waggle project merge {project.name} {kin[0]}`",
            WaggleWarning,
            stacklevel=2,
        )
    return project.name


def adopt_from_file(workspace: Workspace, path: Path, snapshot: Snapshot) -> None:
    """Before a pull, adopt the project in a committed file that has the name of the file's repository.

    It matters for a project that was recorded before its repository had a remote, which no clone could recognise.
    """
    without_remote = [project for project in names.projects_of(snapshot) if not project.qualified_name]
    if not without_remote or not (location := locate(path.resolve().parent)).git_dir:
        return
    store = workspace.store
    found = [
        one
        for one in projects.called(without_remote, location.name)
        if not projects.with_id(names.projects_in(store), *one.ids)
    ]
    if len(found) == 1 and git.was_ever_committed(path):
        name = project_at(workspace, location, record=True)
        with store.writing():
            (project,) = projects.called(names.projects_in(store), name)
            _record(store, replace(project, ids=project.ids | found[0].ids), location, workspace.author)


def identities_of(store: Store, location: FolderIdentity) -> frozenset[str]:
    """Return the ids of the folder's project, even before it is recorded."""
    return _identify(store, names.projects_in(store), location).ids


def is_known(workspace: Workspace, location: FolderIdentity) -> bool:
    """Whether a project was ever recorded for this folder."""
    return workspace.has_store and _note(workspace.store, location.folder) is not None


def folders(store: Store) -> dict[Path, FolderNote]:
    noted = _FOLDERS.all(store)
    return {Path(unquote(name, errors="surrogateescape")): note for name, note in noted.items()}


def _identify(store: Store, known: list[Project], location: FolderIdentity) -> Project:
    """The project that the strongest evidence points to, or else a new one."""
    note = _note_on_same_repository(store, location)
    origin = location.remotes[0] if location.remotes else None
    by_origin = projects.with_id(known, origin.id) if origin else None
    if by_origin and origin and (origin.label == "origin" or not note):
        return by_origin
    if not note and (source := _cloned_from(location)):
        return _identify(store, known, source)
    if note := note or _note_from_before_a_move(store, location):
        return projects.with_id(known, note.id) or _new_project(store, known, location, note.id, note.name)
    return _forked_from(known, location) or _new_project(
        store, known, location, _new_id(store, location), location.name
    )


def _note_on_same_repository(store: Store, location: FolderIdentity) -> FolderNote | None:
    """The folder's note, unless another repository has taken the place of the one that it describes."""
    note = _note(store, location.folder)
    if note is None or not location.git_dir:
        return note or _note_above_a_removed_folder(store, location.folder)
    if note.remotes and note.remotes == [remote.id for remote in location.remotes]:
        return note
    if note.root_commit:
        return note if location.has_commit(note.root_commit) else None
    return note if not note.remotes or note.inode == location.inode else None


def _note_above_a_removed_folder(store: Store, folder: Path) -> FolderNote | None:
    """Return the note of a deleted work tree that contained this folder."""
    notes = (_note(store, parent) for parent in folder.parents if not os.path.isdir(parent))  # noqa: PTH112
    return next((note for note in notes if note and note.inode), None)


def _note_from_before_a_move(store: Store, location: FolderIdentity) -> FolderNote | None:
    """Find the note of a moved repository without a remote: one with this history, whose folder it has left."""
    if location.remotes or not location.git_dir:
        return None
    noted = folders(store)
    for folder, note in noted.items():
        if (
            note.root_commit
            and not note.remotes
            and (note.inode == location.inode or folder.name == location.folder.name)
        ):
            old_folders = (path for path, other in noted.items() if other == note)
            if not any((path / ".git").is_dir() for path in old_folders) and location.has_commit(note.root_commit):
                return note
    return None


def _cloned_from(location: FolderIdentity) -> FolderIdentity | None:
    """The work tree on this machine that it is a clone of, through any clones between."""
    source, seen = location, {location.folder}
    while source.remotes and (path := source.remotes[0].path) and (path / ".git").exists():
        source = locate(path)
        if source.folder in seen:
            return None
        seen.add(source.folder)
    return None if source is location else source


def _forked_from(known: list[Project], location: FolderIdentity) -> Project | None:
    """Return a known project among the repository's other remotes. A vendored library's history differs, so is none."""
    for remote in location.remotes[1:]:
        project = projects.with_id(known, remote.id) if remote.label != "template" else None
        if project and (
            project.lineage & location.lineage
            or (remote.label == "upstream" and not (project.lineage and location.lineage))
        ):
            return project
    return None


def _new_id(store: Store, location: FolderIdentity) -> str:
    if location.remotes:
        return location.remotes[0].id
    if earlier := _note(store, location.folder):  # of another repository that was in this folder
        return identity("after", earlier.id, earlier.root_commit, location.root_commit)
    home = Path.home().resolve()
    path = Path("~", location.folder.relative_to(home)) if location.folder.is_relative_to(home) else location.folder
    return identity("folder", ascii(path.as_posix()), location.root_commit)


def _new_project(store: Store, known: list[Project], location: FolderIdentity, id: str, name: str) -> Project:
    """Make a project. The first repository to ask for a name gets it and its records; later ones get longer names."""
    if found := projects.with_id(known, id):
        return found
    holders = projects.called(known, name)
    if len(holders) == 1 and not holders[0].has_repository:
        return replace(holders[0], ids=holders[0].ids | {id})
    qualified = location.remotes[0].qualified_name if location.remotes else ""
    wanted = (qualified,) if not holders and _belongs_to_a_namesake(store, location, name) else (name, qualified)
    free = (one for one in wanted if one and not projects.called(known, one))
    return Project(name=next(free, projects.numbered_name(name, id)), ids=frozenset({id}), qualified_name=qualified)


def _belongs_to_a_namesake(store: Store, location: FolderIdentity, name: str) -> bool:
    """Whether the records that bear only this name are an unrelated repository's, as those of Waggle 0.1.0 may be.

    They are if this machine has written or pulled a file in such a repository, and none in this one.
    """
    paths = COPIES.all(store) if names.has_records(store, name) else ()
    namesakes = [one for one in map(locate, {Path(path).parent for path in paths}) if one.git_dir and one.name == name]
    remotes = {remote.id for remote in location.remotes}
    return bool(namesakes) and not any(
        one.folder == location.folder
        or not remotes.isdisjoint(remote.id for remote in one.remotes)
        or (one.root_commit and location.git_dir and location.has_commit(one.root_commit))
        for one in namesakes
    )


def _with_evidence(
    project: Project, known: list[Project], location: FolderIdentity, lineage: frozenset[str]
) -> Project:
    """Add the repository's ids to a project: `origin`, and an `upstream` of the same name. Others may be anyone's."""
    own = [one for one in location.remotes if one.label == "origin"] or location.remotes[: not project.records]
    own += [one for one in location.remotes if one.label == "upstream" and one.name.lower() == location.name.lower()]
    ids = {remote.id for remote in own if not projects.with_id(known, remote.id)}
    qualified = project.qualified_name or next((remote.qualified_name for remote in own), "")
    return replace(project, ids=project.ids | ids, lineage=project.lineage | lineage, qualified_name=qualified)


def _is_recorded(store: Store, project: Project, location: FolderIdentity) -> bool:
    note = _note(store, location.top)
    if not (note and project.records and note.id in project.ids and note.name == project.name):
        return False
    if not location.git_dir:
        return True
    is_same = note.remotes == [remote.id for remote in location.remotes] and note.inode == location.inode
    return is_same and bool(note.root_commit or not location.root_commit)


def _record(store: Store, project: Project, location: FolderIdentity, author: str) -> None:
    """Write the project record and the folder's note. The user did not ask for this, so `undo` does not see it."""
    admission.write(store, rewritten_records(store.graph.lines, project, new_stamp(author)), author, "typed")
    earlier = _note(store, location.folder)
    own = [*([earlier.id] if earlier else []), *(remote.id for remote in location.remotes), min(project.ids)]
    note = FolderNote(
        id=next(id for id in own if id in project.ids),  # after a merge, its own and not the other repository's
        name=project.name,
        remotes=[remote.id for remote in location.remotes],
        root_commit=location.root_commit,
        inode=location.inode,
    )
    for folder in location.work_trees:
        _FOLDERS.set(store, _key(folder), note)


def _note(store: Store, folder: Path) -> FolderNote | None:
    return _FOLDERS.get(store, _key(folder))


def _key(folder: Path) -> str:
    return quote(str(folder), errors="surrogateescape")
