"""Merging two sources into a third, in memory."""

from msgspec.structs import replace

from abhi.file.source import Format, Source
from abhi.merge import snapshots
from abhi.merge.affected import affected_part
from abhi.merge.coverage import coverage_of
from abhi.merge.strategy import Strategy
from abhi.sharing.overwrite import redactions_of
from abhi.snapshot import changes, patch
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Commit
from abhi.snapshot.vectors import ChainedVectors
from abhi.workspace.projects.align import align_snapshots

_SWAPPED: dict[Strategy, Strategy] = {"prefer_left": "prefer_right", "prefer_right": "prefer_left"}


def merge_sources(left: Source, right: Source, base: Source | None, strategy: Strategy) -> Source:
    left, right = _with_agreed_names(left, right)
    if _order(right) < _order(left):  # so that swapping the sides gives the same bytes
        left, right, strategy = right, left, _SWAPPED.get(strategy, strategy)
    ours, theirs = left.snapshot(), right.snapshot()
    near = affected_part(ours, [base.snapshot(), theirs] if base else [theirs])
    related = None
    if base:
        to_ours, to_theirs = (changes.between(base.snapshot(), side) for side in (near, theirs))
        related = snapshots.Base(to_ours, to_theirs, coverage_of(left), coverage_of(right))
    merged = patch.apply(ours, snapshots.merge(near, theirs, related, strategy).changes_to_left())
    merged = replace(merged, vectors=ChainedVectors(ours.vectors, theirs.vectors))
    view = left.view.widened(right.view)
    return Source(
        name="the merge",
        format=_origin(left, right),
        snapshot=lambda: merged,
        commit=_merge_commit(left, right, merged),
        view=view,
        # Two different views do not add up to the wider one, so what the output lacks says nothing.
        complete=any(side.complete and side.view == view for side in (left, right)),
        redactions=max(redactions_of(left), redactions_of(right)),
        weak_edges_below=min(left.weak_edges_below, right.weak_edges_below),
    )


def _with_agreed_names(*sides: Source) -> list[Source]:
    """Give both sides the same project names. One may have renamed a project, or have an unrelated namesake."""

    def renamed(side: Source, snapshot: Snapshot, new_names: dict[str, str]) -> Source:
        view = replace(side.view, project=new_names.get(side.view.project, side.view.project))
        return replace(side, snapshot=lambda: snapshot, view=view)

    aligned = align_snapshots(*(side.snapshot() for side in sides))
    return [renamed(side, *result) for side, result in zip(sides, aligned, strict=True)]


def _origin(*sides: Source) -> Format:
    """Return the format under which the merge gets every check that either side would get when it is written."""
    if any(side.is_local for side in sides):
        return "working"
    return "database" if any(side.is_database for side in sides) else "abhi"


def _order(source: Source) -> tuple[int, str, str]:
    """Sort key that puts the larger source first, since the merge is made by patching that one."""
    return -source.snapshot().size, source.snapshot().root, source.identity


def _merge_commit(left: Source, right: Source, merged: Snapshot) -> Commit | None:
    named, root = [side.commit for side in (left, right) if side.commit], merged.root
    same = next((commit for commit in named if commit.tree == root), None)
    return same or (Commit(time=max(commit.time for commit in named), message="Merge", tree=root) if named else None)
