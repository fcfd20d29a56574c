"""The one check that everything passes on its way out: files, remotes, vaults, bundles, GraphML and pages.

Every writer takes a `Cleared`, and only `clear` can make one.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Generic, TypeVar, final

from msgspec import Struct

from abhi.file.source import Source
from abhi.sharing import secret_scan
from abhi.sharing.filter import FilterOptions, Share, share
from abhi.snapshot.snapshot import Snapshot
from abhi.workspace.workspace import Workspace

T = TypeVar("T")
_KEY = object()


class ScanOptions(Struct, frozen=True, kw_only=True):
    """What to do about secrets in an output."""

    encrypted: bool = False  # whether the output is
    force: bool = False  # let them all go
    remember: bool = True  # and do not ask about those again
    allow: Collection[str] = ()  # the fingerprints of some that may go this once


class Proposal(Struct, Generic[T], frozen=True):
    """What a writer would write of the filtered records, with `detail` for its own use."""

    snapshot: Snapshot
    detail: T
    texts: Sequence[str] = ()  # that go out beside the records, such as a commit's message
    new: Snapshot | None = None  # the records to scan, if the destination holds the others already


@final
class Cleared(Generic[T]):
    """Records that may leave: filtered by view, private marks, ignore rules and redaction, and scanned for secrets."""

    def __init__(self, key: object, shared: Share, proposal: Proposal[T], allowed_secrets: int) -> None:
        if key is not _KEY:
            raise TypeError("only `clear` makes a Cleared")
        self.snapshot, self.detail = proposal.snapshot, proposal.detail
        self.view, self.complete = shared.view, shared.complete
        self.held_back, self.kept, self.allowed_secrets = shared.held_back, shared.kept, allowed_secrets


def clear(
    workspace: Workspace, source: Source, cut: FilterOptions, scan: ScanOptions, propose: Callable[[Share], Proposal[T]]
) -> Cleared[T]:
    """Filter the source, let the writer `propose` what to write of that, and refuse it if it holds a secret.

    The scan guards what leaves a database, so files that are merged or converted pass without one.
    """
    shared = share(workspace, source, cut)
    proposal, allowed = propose(shared), 0
    scanned = proposal.snapshot if proposal.new is None else proposal.new
    if source.is_database and (scanned.size or proposal.texts):
        allowed = secret_scan.check(
            scanned,
            workspace.store if source.is_local else None,
            texts=proposal.texts,
            encrypted=scan.encrypted,
            force=scan.force,
            remember=scan.remember,
            allow=scan.allow,
        )
    return Cleared(_KEY, shared, proposal, allowed)
