"""Who wrote each field of a note, from git's history of its file."""

from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from abhi import canonical, git, times
from abhi.errors import NotFoundError, WaggleError
from abhi.model.kinds import NODES
from abhi.model.record import Name, flatten
from abhi.notes import note as notes
from abhi.notes.folder import CONFIG, NOTES, GitFolder
from abhi.workspace.draft import lookup
from abhi.workspace.sources import Ref, notes_named
from abhi.workspace.with_notes import WithNotes, seeing_notes
from abhi.workspace.workspace import Workspace

Blamed = tuple[str, str, object, str, str, str | None]  # node id, field, value, author, time and git's commit


def blame_note(workspace: Workspace, node_id: str, source: Ref) -> list[Blamed] | None:
    """Blame a note from git's history. None if no folder is named and the id is no note of the work tree."""
    if source is not None:
        return _in_named_folder(workspace, node_id, source)
    seen = seeing_notes(workspace)
    if isinstance(seen, WithNotes):
        with suppress(NotFoundError):
            id, folder = lookup(seen.store.graph, node_id, NODES).record, seen.mount.folder
            for name, entry in seen.mount.entries().items():
                if entry.node_id == id:
                    return _blame(id, folder.path, "HEAD", name, folder.read(name))
    return None


def _in_named_folder(workspace: Workspace, prefix: str, source: Ref) -> list[Blamed]:
    if (read := notes_named(workspace, source)) is None:
        raise NotFoundError(f"{source} is not a folder of notes", "give .waggle, or REV:.waggle")
    start, entries = prefix.strip().lower() or prefix, read.loaded.entries
    found = [name for name, entry in entries.items() if prefix and entry.node_id.startswith((prefix, start))]
    if len(found) != 1:
        raise NotFoundError(f"{prefix!r} does not name one note of {source}", f"`waggle grep TEXT {source}` finds ids")
    revision = read.folder.name.partition(":")[0] if isinstance(read.folder, GitFolder) else "HEAD"
    return _blame(entries[found[0]].node_id, read.place, revision, found[0], read.folder.read(found[0]))


def _blame(id: str, folder: Path, revision: str, name: str, data: bytes) -> list[Blamed]:
    """Each value belongs to the oldest commit since which the file has had it without a break."""
    history: list[tuple[git.Revision, set[tuple[Name, bytes]]]] = []
    if top := git.work_tree_of(folder / CONFIG):
        path = (folder.resolve() / NOTES / name).relative_to(top).as_posix()
        commits = {f"{commit.id}:{path}": commit for commit in git.revisions(top, revision, path)}
        held = git.files_at(top, commits)
        history = [(commit, _values(held.get(key, b""))) for key, commit in commits.items()]

    def blamed(field: Name, value: bytes) -> Blamed:
        shown = (id, ".".join(field) if field[0] == "metadata" else field[0], canonical.decode(value))
        holders = [commit for commit, _ in takewhile(lambda step: (field, value) in step[1], history)]
        if not holders:
            return (*shown, "", times.now(), None)
        return (*shown, holders[-1].author, times.sortable(holders[-1].time), holders[-1].id)

    return [blamed(*cell) for cell in sorted(_values(data))]


def _values(data: bytes) -> set[tuple[Name, bytes]]:
    try:
        sides = [flatten(side.fields) for side in notes.parse(data) if side]
    except WaggleError:  # the note was broken in that commit
        return set()
    return {cell for side in sides for cell in side.items() if cell[0] != ("updated_at",)}
