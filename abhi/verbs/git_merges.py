"""The merge that git asks of a driver."""

import os
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from abhi.file.source import Source
from abhi.merge import links
from abhi.merge.absence import coverage_of
from abhi.merge.replay import descends, replay
from abhi.model.face import faces
from abhi.model.kinds import EDGES, NODES
from abhi.model.record import new_stamp
from abhi.snapshot import changes, patching
from abhi.snapshot.changes import Change, Changes
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.vectors import Pooled
from abhi.verbs.export import Export, Written
from abhi.verbs.merges import merge_sources
from abhi.verbs.outputs import writing
from abhi.verbs.trusting import verifying
from abhi.verbs.workspace import Workspace

File = str | os.PathLike[str]


def merge_for_git(workspace: Workspace, base: File, ours: File, theirs: File, *, reverting: bool = False) -> Written:
    """Merge over `ours`, keeping its format and encryption. `base` is empty when both sides added the file.

    In a merge or a rebase both sides descend from the base, and their union is the answer. In a revert or a
    cherry-pick one does not, and only the change from the base to theirs is wanted. The files cannot tell a revert
    from a side that left records out or is stale, so the caller says whether git is `reverting`.
    """
    export = Export(ours, everything=True, transcripts=True, embeddings=True, overwrite=True)
    with writing(workspace, export) as out:
        mine, other = out.sources.open(ours), out.sources.open(theirs)
        ancestor = out.sources.open(base) if Path(base).stat().st_size else None
        with verifying(workspace.keys, mine, other, ancestor):
            merged = _merged(workspace, ancestor, mine, other, reverting=reverting)
        return out.write(merged)


def _merged(workspace: Workspace, base: Source | None, ours: Source, theirs: Source, *, reverting: bool) -> Source:
    diffs = [changes.between(base.snapshot(), side.snapshot()) for side in (ours, theirs)] if base else []
    if diffs and not reverting:
        diffs[1] = _forwards(diffs[1], absence_counts=theirs.by_reference)
    if all(descends(change) for found in diffs for by_id in found.values() for change in by_id.values()):
        return merge_sources(ours, theirs, None, "contradict")
    snapshot = ours.snapshot()
    found = replay(diffs[1], coverage_of(theirs), partial(new_stamp, workspace.author), snapshot.find)
    for id, line in links.links(_added(diffs[0], diffs[1]), _added(diffs[1], diffs[0])).items():
        found[EDGES].setdefault(id, Change(None, line))
    found[NODES] |= _missing_ends(found, snapshot, theirs.snapshot())
    merged = replace(patching.apply(snapshot, found), vectors=Pooled(snapshot.vectors, theirs.snapshot().vectors))
    view = ours.view.widened(theirs.view)
    return replace(ours, snapshot=lambda: merged, commit=None, view=view, complete=ours.complete and view == ours.view)


def _forwards(found: Changes, *, absence_counts: bool) -> Changes:
    """Without the records that are older than the base's, or absent, as private ones are.

    The reference has no private records and no tombstones, so in its files absence counts as a deletion.
    """

    def counts(change: Change) -> bool:
        return absence_counts if change.new is None else not descends(Change(change.new, change.old))

    return {kind: {id: change for id, change in by_id.items() if counts(change)} for kind, by_id in found.items()}


def _missing_ends(found: Changes, ours: Snapshot, theirs: Snapshot) -> dict[str, Change]:
    """The nodes that arriving edges need, and that our file never had or has left out."""
    ends = {end for _, line in found[EDGES].values() for edge in faces(EDGES, line) for end in edge.ends}
    missing = ends - found[NODES].keys() - ours.find(NODES, ends).keys()
    return {id: Change(None, line) for id, line in theirs.find(NODES, missing).items()}


def _added(own: Changes, other: Changes) -> tuple[list[bytes], list[bytes]]:
    nodes, edges = (
        [new for id, (old, new) in own[kind].items() if new and not old and id not in other[kind]]
        for kind in (NODES, EDGES)
    )
    return nodes, edges
