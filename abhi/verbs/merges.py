"""merge and convert: from files to a file."""

from functools import partial

from msgspec import Struct

from abhi import conflicts
from abhi.conflicts import Conflict
from abhi.merge.strategy import Strategy
from abhi.model.kinds import NODES
from abhi.verbs.export import Destination, Written
from abhi.verbs.merged_sources import merge_sources
from abhi.verbs.outputs import writing
from abhi.verbs.sources import Ref
from abhi.verbs.trusting import verifying
from abhi.verbs.workspace import Workspace


class Merged(Struct, frozen=True, kw_only=True):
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
) -> Merged:
    """Merge two snapshots into a file. Where they disagree both sides survive, unless `strategy` says otherwise."""
    with writing(workspace, output) as out:
        one, two = out.sources.open(left), out.sources.open(right)
        ancestor = None if base is None else out.sources.open(base)
        with verifying(workspace.keys, one, two, ancestor):
            merged = merge_sources(one, two, ancestor, strategy)
        written = out.write(
            merged, keeping=[side for side in (one, two) if merged.is_database and not side.is_database]
        )
        found = conflicts.describe(out.contested, partial(out.cleared.snapshot.find, NODES))
        return Merged(written=written, strategy=strategy, conflicts=found)


def convert(workspace: Workspace, source: Ref, *, output: Destination) -> Written:
    """Write a snapshot as a file, in any format and view."""
    with writing(workspace, output) as out:
        found = out.sources.open(source)
        with verifying(workspace.keys, found):
            found.snapshot()
        return out.write(found)
