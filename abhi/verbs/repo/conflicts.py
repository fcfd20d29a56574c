"""Settling a conflict that is in a folder of notes, or between a note and one of the user's own nodes."""

from collections.abc import Iterator
from contextlib import contextmanager

from abhi.conflicts import Conflict
from abhi.errors import WaggleError
from abhi.model.kinds import EDGES, NODES
from abhi.notes.folder import DiskFolder
from abhi.workspace.draft import Draft
from abhi.workspace.note_edits import editing_notes, mounted_for_now
from abhi.workspace.sources import Ref, notes_named
from abhi.workspace.with_notes import WithNotes
from abhi.workspace.workspace import Workspace


@contextmanager
def editing_folder(workspace: Workspace, source: Ref) -> Iterator[Draft]:
    """Yield a draft on the folder of notes that an argument names."""
    notes = notes_named(workspace, source)
    if notes is None or not isinstance(notes.folder, DiskFolder):
        raise WaggleError(
            "a conflict is settled in your memory, or in a folder of notes that is checked out",
            "pull a file first; check out a commit first",
        )
    with (
        mounted_for_now(notes.folder.path, notes.project) as mount,
        editing_notes(workspace, mount, "resolve") as draft,
    ):
        yield draft


def is_among_notes(both: WithNotes, conflict: Conflict) -> bool:
    """Whether the notes alone can settle it."""
    ids = {side.id for side in conflict.sides if side.id}
    notes = both.mount.cache.graph
    return bool(notes.lines(conflict.object_type, [conflict.object_id])) or notes.visible(NODES, ids).keys() == ids


@contextmanager
def editing_for(both: WithNotes, conflict: Conflict) -> Iterator[Draft]:
    """A draft on the notes. A verdict from the cache becomes an edge in it, so that settling it reaches the files."""
    verdict = both.overlay.verdicts.get(conflict.id)
    with editing_notes(both.own, both.mount, "resolve") as draft:
        if verdict:
            draft.put(EDGES, conflict.id, verdict[0])
        yield draft
