"""The two sides of a file that git is merging, as the merge driver gets them or as git's index holds them."""

import os
from collections.abc import Callable
from itertools import count
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from abhi import canonical, git, times
from abhi.crypto.audience import Audience, merged_three_ways
from abhi.crypto.credentials import LockedError
from abhi.file.source import Source
from abhi.merge import derived_edges
from abhi.merge.coverage import coverage_of
from abhi.merge.replay import descends, replay
from abhi.model.kinds import EDGES, NODES
from abhi.model.record import Stamp
from abhi.model.visible import visible_records
from abhi.paths import usable_path
from abhi.sharing.merge_sources import merge_sources
from abhi.sharing.overwrite import redactions_of
from abhi.sharing.recipients import audience_of
from abhi.snapshot import changes, patch
from abhi.snapshot.changes import Change, Changes
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.vectors import ChainedVectors
from abhi.workspace.sources import Ref, Sources
from abhi.workspace.verify import verifying
from abhi.workspace.workspace import Workspace


class Sides(Struct, frozen=True):
    base: Source | None  # None when both sides added the file
    ours: Source
    theirs: Source
    reverting: bool  # the files cannot tell a revert from a side that left records out or is stale
    time: str  # for the new versions that a revert or a cherry-pick needs


def is_unmerged(path: Path) -> bool:
    return _still_unmerged(path) is not None


def open_whole(workspace: Workspace, sources: Sources, ref: Ref) -> tuple[Source, Path | None]:
    """Open a source, and give its path if it is a file. A file that git could not merge reads as both its sides."""
    if not (isinstance(ref, str | os.PathLike) and workspace.opens_files):
        return sources.open(ref), None
    if not os.path.isfile(path := usable_path(ref)):  # noqa: PTH113 (it never raises)
        return sources.open(ref), None
    sides = open_unmerged(sources, path)
    return merged(workspace, sides, os.fspath(ref)) if sides else sources.open(ref), path


def open_unmerged(sources: Sources, path: Path) -> Sides | None:
    """Both sides from git's index, if git gave up on merging the file and left only one side at its path."""
    found = _still_unmerged(path)
    return open_sides(sources, str(path), found) if found else None


def open_sides(sources: Sources, name: str, found: git.Unmerged) -> Sides:
    def open_side(side: str, data: bytes) -> Source:
        try:
            return sources.open_version(f"{side} of {name}", data)
        except LockedError as error:
            hint = f"{error.hint}; if a side has changed the passphrase, put the earlier one in WAGGLE_OLD_PASSPHRASE"
            raise LockedError(str(error), hint) from None

    ours, theirs = open_side("our side", found.ours), open_side("their side", found.theirs)
    base = open_side("the base", found.base) if found.base else None
    return Sides(base, ours, theirs, found.reverting, times.parse(found.time) if found.time else times.now())


def _still_unmerged(path: Path) -> git.Unmerged | None:
    """Return the sides if the file is still unmerged. One that equals neither side has been merged since."""
    found = git.unmerged(path)
    if not (found and found.ours and found.theirs):
        return None
    return found if not path.exists() or path.read_bytes() in (b"", found.ours, found.theirs) else None


def audience(sides: Sides) -> Audience | None:
    """Who may read the merge. It is encrypted if either side is."""
    base, ours, theirs = (audience_of(side) if side else None for side in (sides.base, sides.ours, sides.theirs))
    return merged_three_ways(base, ours, theirs) if ours and theirs else ours or theirs


def merged(workspace: Workspace, sides: Sides, name: str) -> Source:
    """Both sides' work, in our side's format. The same sides give the same records each time."""
    ours, theirs = sides.ours, sides.theirs
    with verifying(workspace.keys, ours, theirs, sides.base):
        both = _merge(sides, _stamps(sides, workspace.author))
    locked = ours if ours.encrypted else theirs
    return replace(
        both,
        name=name,
        format=ours.format,
        redactions=max(redactions_of(ours), redactions_of(theirs)),
        audience=locked.audience,
        passphrase=locked.passphrase,
    )


def _merge(sides: Sides, stamp: Callable[[], Stamp]) -> Source:
    """Merge the sides. In a merge or a rebase both descend from the base, and the result is their union.

    In a revert or a cherry-pick one does not, and only the change from the base to theirs is wanted.
    """

    base, ours, theirs = sides.base, sides.ours, sides.theirs
    diffs = [changes.between(base.snapshot(), side.snapshot()) for side in (ours, theirs)] if base else []
    if diffs and not sides.reverting:
        diffs[1] = _forwards(diffs[1], absence_counts=theirs.by_reference)
    if all(descends(change) for found in diffs for by_id in found.values() for change in by_id.values()):
        return merge_sources(ours, theirs, None, "contradict")
    snapshot = ours.snapshot()
    coverage = coverage_of(theirs)
    if sides.reverting and theirs.view.for_others:  # such a file is never complete, but git says what the commit added
        coverage = replace(coverage, complete=True)
    found = replay(diffs[1], coverage, stamp, snapshot.find)
    for id, line in derived_edges.derived_edges(_added(diffs[0], diffs[1]), _added(diffs[1], diffs[0])).items():
        found[EDGES].setdefault(id, Change(None, line))
    found[NODES] |= _missing_ends(found, snapshot, theirs.snapshot())
    merged = replace(patch.apply(snapshot, found), vectors=ChainedVectors(snapshot.vectors, theirs.snapshot().vectors))
    view = ours.view.widened(theirs.view)
    return replace(ours, snapshot=lambda: merged, commit=None, view=view, complete=ours.complete and view == ours.view)


def _forwards(found: Changes, *, absence_counts: bool) -> Changes:
    """Drop the changes that go back to an older version, or that only omit a record, as files do with private ones.

    The reference has no private records and no tombstones, so in its files absence counts as a deletion.
    """

    def counts(change: Change) -> bool:
        return absence_counts if change.new is None else not descends(Change(change.new, change.old))

    return {kind: {id: change for id, change in by_id.items() if counts(change)} for kind, by_id in found.items()}


def _missing_ends(found: Changes, ours: Snapshot, theirs: Snapshot) -> dict[str, Change]:
    """The nodes that arriving edges need, and that our file never had or has left out."""
    ends = {end for _, line in found[EDGES].values() for edge in visible_records(EDGES, line) for end in edge.endpoints}
    missing = ends - found[NODES].keys() - ours.find(NODES, ends).keys()
    return {id: Change(None, line) for id, line in theirs.find(NODES, missing).items()}


def _added(own: Changes, other: Changes) -> tuple[list[bytes], list[bytes]]:
    nodes, edges = (
        [new for id, (old, new) in own[kind].items() if new and not old and id not in other[kind]]
        for kind in (NODES, EDGES)
    )
    return nodes, edges


def _stamps(sides: Sides, author: str) -> Callable[[], Stamp]:
    """Return a source of stamps derived from the sides, so that a pull and the next write make the same versions."""
    roots = [side.snapshot().root for side in (sides.base, sides.ours, sides.theirs) if side]
    ids = (canonical.fingerprint("replay", roots, sides.time, author, number) for number in count())
    return lambda: Stamp(sides.time, next(ids), author)
