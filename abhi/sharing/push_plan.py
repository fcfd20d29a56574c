"""What a push adds to a remote, and the checks that it must pass."""

from collections.abc import Iterable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from abhi.errors import WaggleError
from abhi.history import purged, refs
from abhi.merge.snapshots import Outcome, merge
from abhi.model import line as lines
from abhi.model.kinds import TEXT_FIELD, Kind
from abhi.remote.protocol import FetchResult
from abhi.remote.registry import Remote
from abhi.sharing import secret_scan
from abhi.sharing.clearance import Cleared, Proposal, ScanOptions, clear
from abhi.sharing.filter import Share
from abhi.sharing.options import HeldBack
from abhi.sharing.push_filter import PushInput, offer_to
from abhi.sharing.renamed_projects import with_rename_records
from abhi.sharing.unsent import count_unsent
from abhi.sharing.withheld_edits import relay
from abhi.snapshot import patch
from abhi.snapshot.changes import Change, Changes
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.vectors import ChainedVectors
from abhi.workspace.change_counts import Counts, count_changes
from abhi.workspace.projects.align import refuse_name_clashes
from abhi.workspace.workspace import Workspace


class Sending(Struct, frozen=True, kw_only=True):
    """How to push."""

    message: str = ""  # for the commit, which stays on this machine
    this_branch: bool = False  # even if the remote was set up on another
    force: bool = False  # even if it would send secrets
    remember_forced: bool = True  # and do not ask about those secrets again
    withdraw: bool = False  # delete from the remote what has since been made private


class Sent(Struct, frozen=True, kw_only=True):
    """What a push changed on the remote, and what it left out."""

    changes: Counts  # to what the remote holds
    changed: bool
    projects: list[str]  # of the nodes and turns that went
    ignored: int  # records that .abhiignore kept back
    left_out: HeldBack  # what the remote's view and the private marks kept back
    unchosen_projects: dict[str, int] = {}  # how many nodes stay here, of each project that other people do not get
    held_back: list[str]  # ids of nodes whose edits cannot go until their conflict is resolved
    still_shared: list[str]  # ids of private records that the remote holds from before
    allowed_secrets: int = 0


def check_branch(workspace: Workspace, remote: Remote, how: Sending) -> None:
    branch = refs.current_branch(workspace.store)
    if branch != remote.branch and not how.this_branch:
        raise WaggleError(
            f"{remote.name} follows the branch {remote.branch}, and this is {branch}, so nothing was sent",
            f"run `waggle switch {remote.branch}`, or give --this-branch to share {branch} for good",
        )


def outgoing(workspace: Workspace, remote: Remote, fetched: FetchResult, how: Sending) -> tuple[Cleared[Sent], Sent]:
    """The remote's snapshot with this machine's share merged in, and what that adds."""
    offer = offer_to(workspace, remote, fetched)
    if offer.branch != remote.branch and not how.this_branch:
        raise WaggleError("another process switched the branch meanwhile, so nothing was sent", "try again")
    scan = ScanOptions(encrypted=remote.encrypted, force=how.force, remember=how.remember_forced)
    try:
        cleared = clear(workspace, offer.source, offer.cut, scan, partial(_merged, workspace, offer, fetched, how))
    except secret_scan.SecretsError as error:
        error.hint = "remove it with `waggle purge ID`, keep it back with .abhiignore, or run `waggle push --force`"
        raise
    return cleared, replace(cleared.detail, allowed_secrets=cleared.allowed_secrets)


def _merged(
    workspace: Workspace, offer: PushInput, fetched: FetchResult, how: Sending, shared: Share
) -> Proposal[Sent]:
    theirs = fetched.snapshot
    shared = replace(shared, snapshot=with_rename_records(shared.snapshot, offer.cut.view, offer.working, theirs))
    refuse_name_clashes(theirs, shared.snapshot, "run `waggle sync`, which gives them distinct names")
    merged = merge(theirs, shared.snapshot)
    relayed = relay(workspace, offer.with_share(shared), merged.entries, withdraw=how.withdraw)
    if any(relayed.changes.values()):
        merged = merge(theirs, patch.apply(shared.snapshot, relayed.changes))
    found = _without_purged(workspace, merged)
    left_out, unchosen = count_unsent(workspace.store, offer.cut.view, shared.held_back, merged.entries)
    sent = Sent(
        changes=count_changes(found),
        changed=any(found.values()),
        projects=_projects(found),
        ignored=len(shared.ignored),
        left_out=left_out,
        unchosen_projects=unchosen,
        held_back=sorted(relayed.held_back),
        still_shared=sorted(relayed.still_shared),
    )
    snapshot = replace(patch.apply(theirs, found), vectors=ChainedVectors(theirs.vectors, shared.snapshot.vectors))
    # Only what is new to the remote is scanned: a secret that somebody else put there must not stop this machine.
    new = {kind: {id: Change(None, change.new) for id, change in by_id.items()} for kind, by_id in found.items()}
    return Proposal(snapshot, sent, new=patch.apply(Snapshot(), new))


def _without_purged(workspace: Workspace, merged: Outcome) -> Changes:
    """The changes to the remote. A purge reaches a record there even if it has since left this machine's share."""

    def shared(kind: Kind, ids: Iterable[str]) -> dict[str, bytes]:
        return {id: line for id in ids if (line := merged.entries[kind][id].right)}

    differing = {
        kind: {id: Change(entry.left, entry.merged) for id, entry in by_id.items()}
        for kind, by_id in merged.entries.items()
    }
    return {
        kind: {id: change for id, change in by_id.items() if change.old != change.new}
        for kind, by_id in purged.block_purged(
            workspace.store, differing, shared, workspace.author, rewrites=True
        ).items()
    }


def _projects(found: Changes) -> list[str]:
    written = (new for kind in TEXT_FIELD for _, new in found[kind].values() if new)
    return sorted({lines.parts(line).fields.get("project", "") for line in written})
