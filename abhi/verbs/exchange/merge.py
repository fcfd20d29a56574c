"""merge: join two files into a third."""

from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from abhi import conflicts
from abhi.conflicts import Conflict
from abhi.file.source import Source
from abhi.merge.strategy import Strategy
from abhi.model.kinds import NODES
from abhi.sharing.merge_sources import merge_sources
from abhi.sharing.options import Destination, Written
from abhi.sharing.write_file import writing_file_or_notes
from abhi.snapshot.summary import Commit
from abhi.workspace.sources import Ref
from abhi.workspace.verify import verifying
from abhi.workspace.workspace import Workspace


class Merged(Struct, frozen=True, kw_only=True):
    """The result of `merge`."""

    written: Written
    strategy: Strategy
    conflicts: list[Conflict]  # all that are open in the output


def merge(
    workspace: Workspace,
    left: Ref,
    right: Ref,
    *,
    output: Destination,
    base: Ref = None,
    strategy: Strategy = "contradict",
    find_contradictions: bool = False,
) -> Merged:
    """Merge two snapshots into a file. Where they disagree both sides survive, unless `strategy` says otherwise.

    `find_contradictions` loads the model, and joins nodes that contradict each other in different words too.
    """
    with writing_file_or_notes(workspace, output) as out:
        one, two = out.sources.open(left), out.sources.open(right)
        ancestor = None if base is None else out.sources.open(base)
        with verifying(workspace.keys, one, two, ancestor):
            merged = merge_sources(one, two, ancestor, strategy)
        if find_contradictions:
            merged = _judged(workspace, merged)
        written = out.write(
            merged, keeping=[side for side in (one, two) if merged.is_database and not side.is_database]
        )
        found = conflicts.describe(out.contested, partial(out.cleared.snapshot.find, NODES))
        return Merged(written=written, strategy=strategy, conflicts=found)


def _judged(workspace: Workspace, source: Source) -> Source:
    from abhi.workspace.file_contradictions import with_contradictions

    judged = with_contradictions(workspace, source.snapshot())
    commit = source.commit
    if commit and commit.tree != judged.root:
        commit = Commit(time=commit.time, message="Merge", tree=judged.root)
    return replace(source, snapshot=lambda: judged, commit=commit)
