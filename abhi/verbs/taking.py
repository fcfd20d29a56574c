"""Merging a snapshot into the working graph, as one commit. Every pull, sync and migration comes through here."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from abhi import conflicts
from abhi.conflicts import Conflict
from abhi.history import adopting, commits, incoming, operations, purged
from abhi.merge.nearby import nearby
from abhi.merge.snapshots import Base, merge
from abhi.merge.strategy import Strategy
from abhi.model.kinds import NODES
from abhi.snapshot import changes
from abhi.snapshot.changes import Changes
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Commit
from abhi.snapshot.survey import sound_survey
from abhi.store.protocol import Store
from abhi.verbs.counts import Counts, count_changes


class Arrival(Struct, frozen=True):
    """A snapshot to take in, and how."""

    snapshot: Snapshot
    author: str
    message: str
    strategy: Strategy = "contradict"
    base: Snapshot | None = None
    relate: Callable[[Snapshot], Base] | None = None  # with a base: relates both sides to it, given ours
    parent: str | None = None  # the commit that it is, if it is one of this machine's
    from_reference: bool = False


class Taken(Struct, frozen=True):
    changes: Counts
    conflicts: list[Conflict]  # those that it opens
    changed: bool  # perhaps in nothing that readers see
    commit: Commit | None = None


def take(store: Store, arrival: Arrival, *, dry_run: bool = False) -> Taken:
    with store.reading() if dry_run else store.writing():
        ours, theirs = commits.working(store), arrival.snapshot
        near = theirs if arrival.base else nearby(theirs, [ours])
        found = merged_changes(store, ours, replace(arrival, snapshot=near))
        adopts = near.size < theirs.size
        opened = conflicts.opened_by(found, partial(_nodes, store, theirs if adopts else Snapshot()))
        taken = Taken(count_changes(found), opened, any(found.values()))
        if adopts:
            taken = _with_the_rest(taken, theirs, near)
        if dry_run or not taken.changed:
            return taken
        head = commits.save(store, ours, arrival.author, "Save work before a pull")
        operations.begin(store, "merge" if arrival.parent else "pull", "reset")
        with changes.applying(ours, found) as applied:
            incoming.copy_vectors(store, theirs.vectors, found)
            store.graph.write(found, committed=True)
            result = applied()
        if adopts:
            result = adopting.adopt(store, theirs, near, result, partial(_screened, store, arrival))
        parents = [id for id in (head and head.id, arrival.parent) if id]
        return replace(taken, commit=commits.record(store, result, arrival.author, arrival.message, parents))


def merged_changes(store: Store, ours: Snapshot, arrival: Arrival) -> Changes:
    """What the arrival changes in the working graph, which reads as `ours`."""
    near = nearby(ours, [*filter(None, [arrival.base]), arrival.snapshot], store.graph)
    base = arrival.relate(near) if arrival.relate else None
    return _screened(store, arrival, merge(near, arrival.snapshot, base, arrival.strategy).changes_to_left())


def _screened(store: Store, arrival: Arrival, found: Changes) -> Changes:
    if arrival.from_reference:
        from abhi.verbs.vault_links import without_repeated_links

        found = without_repeated_links(store.graph, found, arrival.author)
    return purged.kept_out(store, found, arrival.author)


def _nodes(store: Store, coming: Snapshot, ids: set[str]) -> dict[str, bytes]:
    held = store.graph.lines(NODES, ids)
    return held | coming.find(NODES, ids - held.keys())


def _with_the_rest(taken: Taken, theirs: Snapshot, near: Snapshot) -> Taken:
    """Count in the records beyond `near`, which all are new here."""
    surveys = sound_survey(theirs), sound_survey(near)
    whole, part, counts = surveys[0].summary, surveys[1].summary, taken.changes
    counts = replace(
        counts,
        nodes_created=counts.nodes_created + whole.node_count - part.node_count,
        edges_created=counts.edges_created + whole.edge_count - part.edge_count,
        transcripts_created=counts.transcripts_created + whole.transcript_count - part.transcript_count,
    )
    records = set(surveys[0].contested) - set(surveys[1].contested)
    return Taken(counts, taken.conflicts + conflicts.describe(records, partial(theirs.find, NODES)), changed=True)
