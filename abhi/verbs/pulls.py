"""pull."""

from functools import partial
from pathlib import PurePath

from msgspec import Struct

from abhi.conflicts import Conflict
from abhi.crypto.signature import Verdict
from abhi.merge.strategy import Strategy
from abhi.remote import registry
from abhi.snapshot.summary import Commit, View
from abhi.verbs import bases, copies, git_sides, shared_file
from abhi.verbs.counts import Counts
from abhi.verbs.projects.identify import adopt_from_file
from abhi.verbs.sources import Ref, opened
from abhi.verbs.taking import Arrival, take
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
    private_left_out: int  # a database's private nodes, which no pull takes


def pull(
    workspace: Workspace, source: Ref, *, base: Ref = None, strategy: Strategy = "contradict", dry_run: bool = False
) -> Pulled:
    """Merge a snapshot into the working graph, in one transaction. For `strategy`, left is this machine."""
    with opened(workspace, vectors=True) as sources:
        theirs, path = git_sides.open_whole(workspace, sources, source)
        ancestor = None if base is None else sources.open(base)
        with verifying(workspace.keys, theirs, ancestor) as verified:
            store = workspace.store
            arrival = Arrival(
                theirs.snapshot(),
                workspace.author,
                f"{'Merge' if theirs.is_local else 'Pull'} {PurePath(theirs.name).name}",
                strategy,
                base=ancestor.snapshot() if ancestor else None,
                relate=partial(bases.relate, store, ancestor, theirs) if ancestor else None,
                parent=theirs.commit.id if theirs.is_local and theirs.commit else None,
                from_reference=theirs.format != "abhi" and not theirs.is_local,
            )
            with store.reading() if dry_run else store.writing():
                if path and not dry_run:
                    adopt_from_file(workspace, path, arrival.snapshot)
                taken = take(store, arrival, dry_run=dry_run)
                if taken.commit and not ancestor:
                    bases.note_pulled(store, theirs)
                if taken.commit and path:
                    copies.note(store, path)
                if path and not dry_run:
                    shared_file.note_read(workspace, path, theirs)
                verified()  # damage rolls everything back
        return Pulled(
            input_path=theirs.name,
            format=theirs.format,
            changes=taken.changes,
            conflicts=taken.conflicts,
            commit=taken.commit,
            hash_verified=bool(theirs.content_hash),
            dry_run=dry_run,
            encrypted=theirs.encrypted,
            signature=theirs.signer(),
            private_left_out=theirs.private_count(View()),
        )


def names_a_remote(workspace: Workspace, source: str) -> bool:
    """A remote wins over a file or branch of the same name, as it does in git. `./NAME` is the file."""
    return workspace.has_store and source in registry.all_remotes(workspace.store)
