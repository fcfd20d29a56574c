"""restore."""

from msgspec import Struct

from abhi.diff import compare, faces_of
from abhi.history import commits, incoming
from abhi.merge.absence import coverage_of
from abhi.merge.overlay import overlay
from abhi.merge.stand_ins import superfluous
from abhi.merge.within import within_view
from abhi.model.kinds import TEXT_FIELD
from abhi.snapshot import changes
from abhi.snapshot.changes import Changes
from abhi.verbs import shared_file
from abhi.verbs.counts import Counts, count_changes
from abhi.verbs.draft import editing
from abhi.verbs.mentions import Mention, mention
from abhi.verbs.sources import Ref, opened
from abhi.verbs.trusting import verifying
from abhi.verbs.workspace import Workspace


class Restored(Struct, frozen=True):
    input_path: str
    changes: Counts
    deleted: list[Mention]  # the nodes and turns that the source lacks, or has deleted


def restore(workspace: Workspace, source: Ref) -> Restored:
    """Edit the working graph, inside the source's view, to read as the source. History keeps what it was."""
    with opened(workspace, vectors=True) as sources:
        wanted = sources.open(source)
        with verifying(workspace.keys, wanted):
            snapshot = wanted.snapshot()
        store = workspace.store
        with editing(workspace, "restore") as draft:
            ours = commits.working(store)
            found = _without_stand_ins(changes.between(within_view(ours, wanted), snapshot))
            edits = draft.screen(overlay(found, coverage_of(wanted), draft.stamp, store.graph.lines))
            if any(edits.values()):
                commits.save(store, ours, workspace.author, "Save work before a restore")
                draft.write(edits)
                incoming.copy_vectors(store, snapshot.vectors, edits)
            if sources.paths:
                shared_file.note_read(workspace, sources.paths[0], wanted)
    return Restored(wanted.name, count_changes(edits), _deleted(edits))


def _deleted(edits: Changes) -> list[Mention]:
    found = compare(*faces_of(edits))
    return [mention(one) for kind in TEXT_FIELD for one in found[kind] if one.classification == "removed"]


def _without_stand_ins(found: Changes) -> Changes:
    arriving = {kind: {id: new for id, (_, new) in by_id.items()} for kind, by_id in found.items()}
    skipped = superfluous(arriving, lambda kind, id: id in found[kind] and found[kind][id].old is not None)
    return {
        kind: {id: change for id, change in by_id.items() if id not in skipped.get(kind, ())}
        for kind, by_id in found.items()
    }
