"""pull."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePath

from msgspec import Struct

from abhi import conflicts
from abhi.conflicts import Conflict
from abhi.crypto.signature import Verdict
from abhi.history import adopting, commits, incoming, operations, purged
from abhi.merge.snapshots import Base, merge
from abhi.merge.strategy import Strategy
from abhi.model.kinds import NODES
from abhi.remote import registry
from abhi.snapshot.changes import Changes
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Commit
from abhi.snapshot.survey import sound_survey
from abhi.store.protocol import Store
from abhi.verbs import bases, copies
from abhi.verbs.counts import Counts, count_changes
from abhi.verbs.sources import Ref, opened
from abhi.verbs.trusting import verifying
from abhi.verbs.workspace import Workspace


class Pulled(Struct, frozen=True, kw_only=True):
    input_path: str
    format: str
    changes: Counts
    conflicts: list[Conflict]  # those that this pull opened
    commit: Commit | None  # None if nothing changed, or in a dry run
    hash_verified: bool  # backups and databases have no hash
    dry_run: bool
    encrypted: bool
    signature: Verdict | None


def pull(
    workspace: Workspace, source: Ref, *, base: Ref = None, strategy: Strategy = "contradict", dry_run: bool = False
) -> Pulled:
    """Merge a snapshot into the working graph, in one transaction. For `strategy`, left is this machine."""
    with opened(workspace, vectors=True) as sources:
        theirs = sources.open(source)
        ancestor = None if base is None else sources.open(base)
        with verifying(workspace.keys, theirs, ancestor) as verified:
            store, author, snapshot = workspace.store, workspace.author, theirs.snapshot()
            message = f"{'Merge' if theirs.is_local else 'Pull'} {PurePath(theirs.name).name}"
            relate = partial(bases.relate, store, ancestor, ancestor.snapshot(), theirs) if ancestor else None
            parent = theirs.commit.id if theirs.is_local and theirs.commit else None
            with store.reading() if dry_run else store.writing():
                taken = None if ancestor or dry_run else pull_into_empty(store, snapshot, author, message)
                if taken is None:
                    found, commit, new_conflicts = pull_snapshot(
                        store,
                        snapshot,
                        author,
                        message,
                        relate=relate,
                        strategy=strategy,
                        dry_run=dry_run,
                        parent=parent,
                        from_reference=theirs.format != "abhi" and not theirs.is_local,
                    )
                    taken = count_changes(found), commit, new_conflicts
                counts, commit, new_conflicts = taken
                if commit and not ancestor:
                    bases.note_pulled(store, theirs)
                if commit and sources.paths:
                    copies.note(store, sources.paths[0])
                verified()  # damage rolls everything back
        return Pulled(
            input_path=theirs.name,
            format=theirs.format,
            changes=counts,
            conflicts=new_conflicts,
            commit=commit,
            hash_verified=bool(theirs.content_hash),
            dry_run=dry_run,
            encrypted=theirs.encrypted,
            signature=theirs.signer(),
        )


def names_a_remote(workspace: Workspace, source: str) -> bool:
    """A remote wins over a file or branch of the same name, as it does in git. `./NAME` is the file."""
    return workspace.has_store and source in registry.all_remotes(workspace.store)


def pull_into_empty(
    store: Store, theirs: Snapshot, author: str, message: str
) -> tuple[Counts, Commit | None, list[Conflict]] | None:
    """Take a snapshot whole, in memory that does not grow with it. None if the store is not empty, so needs a merge."""
    if not (any(theirs.tree.values()) and adopting.is_untouched(store)):
        return None
    held = sound_survey(theirs).summary
    with store.writing():
        if not adopting.is_untouched(store):
            return None
        commit = adopting.adopt(store, theirs, author, message)
        counts = Counts(
            nodes_created=held.node_count, edges_created=held.edge_count, transcripts_created=held.transcript_count
        )
        return counts, commit, conflicts.describe(store.graph.contested(), partial(store.graph.lines, NODES))


def pull_snapshot(
    store: Store,
    theirs: Snapshot,
    author: str,
    message: str,
    *,
    relate: Callable[[Snapshot], Base] | None = None,
    strategy: Strategy = "contradict",
    verified: Callable[[], object] | None = None,
    dry_run: bool = False,
    parent: str | None = None,
    from_reference: bool = False,
) -> tuple[Changes, Commit | None, list[Conflict]]:
    with store.reading() if dry_run else store.writing():
        ours = commits.working(store)
        found = merge(ours, theirs, relate(ours) if relate else None, strategy).changes_to_left()
        if from_reference:
            from abhi.verbs.vault_links import without_repeated_links

            found = without_repeated_links(store.graph, found, author)
        found = purged.kept_out(store, found, author)
        new_conflicts = conflicts.opened_by(found, partial(store.graph.lines, NODES))
        if verified:
            verified()
        if dry_run or not any(found.values()):
            return found, None, new_conflicts
        head = commits.save(store, ours, author, "Save work before a pull")
        operations.begin(store, "merge" if parent else "pull", "reset")
        incoming.copy_vectors(store, theirs.vectors, found)
        parents = [id for id in (head and head.id, parent) if id]
        return found, incoming.commit_changes(store, ours, found, author, message, parents), new_conflicts
