"""Merging a snapshot into the working graph, as one commit. Every pull, sync and migration comes through here."""

from collections.abc import Callable, Iterable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from abhi import conflicts
from abhi.conflicts import Conflict
from abhi.history import admission, adopting, commits, incoming, operations, set_aside
from abhi.merge.nearby import nearby
from abhi.merge.snapshots import Base, merge
from abhi.merge.strategy import Strategy
from abhi.model import line as lines
from abhi.model.kinds import KINDS, NODES, Kind
from abhi.snapshot import patching
from abhi.snapshot.changes import Change, Changes
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Commit
from abhi.snapshot.survey import sound_survey
from abhi.store.protocol import Store
from abhi.verbs.counts import Counts, count_changes
from abhi.verbs.projects import names
from abhi.verbs.projects.align import Alignment, align
from abhi.verbs.projects.moves import deletions_over_moves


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
    reads_all: bool = False  # its sender may read all of this memory, and so may merge any of its projects


class Taken(Struct, frozen=True):
    changes: Counts
    conflicts: list[Conflict]  # those that it opens
    changed: bool  # perhaps in nothing that readers see
    commit: Commit | None = None


def take(store: Store, arrival: Arrival, *, dry_run: bool = False) -> Taken:
    with store.reading() if dry_run else store.writing():
        ours = commits.working(store)
        aligned = align(store, ours, arrival.snapshot, may_merge_any=arrival.reads_all)
        theirs, arrival = aligned.theirs, replace(arrival, snapshot=aligned.theirs)
        follows_names = not dry_run and any(aligned.own_changes.values())
        if follows_names:
            ours = _follow_names(store, ours, arrival, aligned)
        near = theirs if arrival.base else nearby(theirs, [ours])
        found = merged_changes(store, ours, replace(arrival, snapshot=near))
        adopts = near.size < theirs.size
        if adopts:
            taken = _with_the_rest(store, arrival, near, found)
        else:
            opened = conflicts.opened_by(found, partial(store.graph.lines, NODES))
            taken = Taken(count_changes(found), opened, any(found.values()))
        taken = replace(taken, changed=taken.changed or any(aligned.own_changes.values()))
        if dry_run or not taken.changed:
            return taken
        head = (
            commits.save(store, ours, arrival.author, "Follow projects' new names")
            if follows_names
            else _begin(store, ours, arrival)
        )
        with patching.applying(ours, found) as applied:
            incoming.copy_vectors(store, theirs.vectors, found)
            admission.write(store, found, arrival.author, "merged")
            result = applied()
        if adopts:
            result = adopting.adopt(store, theirs, near, result, partial(_adjusted, store, arrival), arrival.author)
        if any((sides := set_aside.other_sides(store)).values()):
            sides = admission.write(store, sides, arrival.author, "merged")
            result = patching.apply(replace(result, stored=store.objects.frames), sides)
            opened = conflicts.opened_by(sides, partial(store.graph.lines, NODES))
            taken = replace(taken, conflicts=taken.conflicts + opened)
        parents = [id for id in (head and head.id, arrival.parent) if id]
        commit = commits.record(store, result, arrival.author, arrival.message, parents)
        return replace(taken, commit=commit)


def _begin(store: Store, ours: Snapshot, arrival: Arrival) -> Commit | None:
    """Commit pending work, as the state that `undo` goes back to."""
    head = commits.save(store, ours, arrival.author, "Save work before a pull")
    operations.begin(store, "merge" if arrival.parent else "pull", "reset")
    return head


def _follow_names(store: Store, ours: Snapshot, arrival: Arrival, aligned: Alignment) -> Snapshot:
    """Begin the operation by moving this machine's records to their projects' new names. Return the working graph."""
    _begin(store, ours, arrival)
    for project in aligned.renamed:
        names.keep_meaning(store, project)
    admission.write(store, aligned.own_changes, arrival.author)
    return commits.working(store)


def merged_changes(store: Store, ours: Snapshot, arrival: Arrival) -> Changes:
    """What the arrival changes in the working graph, which reads as `ours`."""
    near = nearby(ours, [*filter(None, [arrival.base]), arrival.snapshot], store.graph)
    base = arrival.relate(near) if arrival.relate else None
    found = merge(near, arrival.snapshot, base, arrival.strategy).changes_to_left()
    return admission.screen(store, _adjusted(store, arrival, found), arrival.author, "merged")


def _adjusted(store: Store, arrival: Arrival, found: Changes) -> Changes:
    found = deletions_over_moves(set_aside.rejoined(store, found))
    if arrival.from_reference:
        from abhi.verbs.vault_links import without_repeated_links

        found = without_repeated_links(store.graph, found, arrival.author)
    return found


def _with_the_rest(store: Store, arrival: Arrival, near: Snapshot, found: Changes) -> Taken:
    """What `found` brings together with the records beyond `near`, which all are new here."""
    whole, part, counts = sound_survey(arrival.snapshot), sound_survey(near), count_changes(found)
    counts = replace(
        counts,
        nodes_created=counts.nodes_created + whole.summary.node_count - part.summary.node_count,
        edges_created=counts.edges_created + whole.summary.edge_count - part.summary.edge_count,
        transcripts_created=counts.transcripts_created + whole.summary.transcript_count - part.summary.transcript_count,
    )

    def admitted(kind: Kind, records: Iterable[bytes]) -> dict[str, Change]:
        arriving = {lines.key(line).id: Change(None, line) for line in records}
        return admission.screen(store, {kind: arriving}, arrival.author, "merged")[kind]

    def find_nodes(ids: set[str]) -> dict[str, bytes]:
        held = store.graph.lines(NODES, ids)
        coming = admitted(NODES, arrival.snapshot.find(NODES, ids - held.keys()).values())
        return held | {id: change.new for id, change in coming.items() if change.new}

    contested = set(whole.contested) - set(part.contested)
    brought = {kind: found[kind] | admitted(kind, (line for of, line in contested if of == kind)) for kind in KINDS}
    return Taken(counts, conflicts.opened_by(brought, find_nodes), changed=True)
