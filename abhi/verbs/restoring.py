"""restore."""

from msgspec import Struct

from abhi.history import commits, incoming
from abhi.merge.absence import scope_of
from abhi.merge.overlay import overlay
from abhi.snapshot import changes
from abhi.verbs.counts import Counts, count_changes
from abhi.verbs.draft import editing
from abhi.verbs.sources import Ref, opened
from abhi.verbs.workspace import Workspace


class Restored(Struct, frozen=True):
    input_path: str
    changes: Counts


def restore(workspace: Workspace, source: Ref) -> Restored:
    """Edit the working graph, inside the source's view, to read as the source. History keeps what it was."""
    with opened(workspace, vectors=True) as sources:
        wanted = sources.open(source)
        wanted.verify()
        snapshot, store = wanted.snapshot(), workspace.store
        with editing(workspace, "restore") as draft:
            ours = commits.working(store)
            edits = overlay(changes.between(ours, snapshot), scope_of(wanted), draft.stamp, store.graph.lines)
            if any(edits.values()):
                commits.save(store, ours, workspace.author, "Save work before a restore")
                draft.write(edits)
                incoming.copy_vectors(store, snapshot.vectors, edits)
    return Restored(wanted.name, count_changes(edits))
