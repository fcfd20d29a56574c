"""A snapshot that is ready to be written, in any format."""

from msgspec import Struct

from abhi.crypto.identity import Identity
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Commit, Summary, View


class Outgoing(Struct, frozen=True, kw_only=True):
    """The records to write, with everything else that the file will state."""

    snapshot: Snapshot  # already filtered by the view, and validated
    summary: Summary
    text_keys: list[bytes]  # the texts whose vectors go in
    view: View
    commit: Commit | None
    complete: bool  # as in Source
    weak_edges_below: float
    redactions: int = 0  # as in Source
    signer: Identity | None = None
    passphrase: str | None = None  # for the reference's encryption, which only schema 2 has
