"""The options of an export, and its result."""

import os
from collections.abc import Sequence
from typing import BinaryIO, Literal

from msgspec import Struct

from abhi.file.source import FileFormat
from abhi.sharing.access import Reader
from abhi.snapshot.summary import Summary, View
from abhi.workspace.mentions import Mention


class Export(Struct, frozen=True):
    """Where to write, and what. An option left at None keeps what a file already at that path has."""

    to: str | os.PathLike[str] | BinaryIO
    format: FileFormat | None = None

    project: str | None = None
    agent_id: str | None = None
    session_id: str | None = None
    since: str | None = None
    transcripts: bool | None = None
    embeddings: bool | None = None
    for_others: bool | None = None  # only reviewed nodes; by default, if the file is in a git work tree
    everything: bool = False  # every project, whatever the file held before and wherever it is
    redact: Sequence[str] = ()  # regular expressions
    rule_folders: Sequence[str | os.PathLike[str]] = ()  # more folders whose .abhiignore applies

    encrypt: bool = False  # to `recipients`, or if there are none to the workspace's passphrase
    recipients: Sequence[str] = ()  # public keys, or their names in the keyring
    passphrase: str | None = None  # encrypts to this too, unless it only served to open an input
    usual_recipients: Sequence[str] = ()  # for a file that nothing else encrypts
    decrypt: bool = False  # write plaintext, even from an encrypted input or over an encrypted file
    sign: bool = False
    sign_as: str | None = None  # the identity's name, if there are several

    overwrite: bool = False  # keep nothing that the file holds, even work that is nowhere else
    resend: Sequence[str] = ()  # ids of records whose change git took back, to send again; or "all"
    force: bool = False  # even if it would hold secrets
    remember_forced: bool = True  # and do not ask about those secrets again
    allow: Sequence[str] = ()  # fingerprints of secrets that may go this once, from `SecretsError.listed`

    def __repr__(self) -> str:
        return f"Export({self.to!r})"


Destination = Export | str | os.PathLike[str]


class HeldBack(Struct, frozen=True, kw_only=True):
    """How much of an export's projects stayed behind, and why."""

    unreviewed: int = 0  # nodes; this and the next two only if it is for other people
    turns: int = 0
    notes_of_work: int = 0
    private: int = 0  # nodes
    ignored: int = 0  # records that .abhiignore kept out


class Written(Struct, frozen=True, kw_only=True):
    """The result of writing a memory file."""

    output_path: str
    format: FileFormat | Literal["notes"]
    content_hash: str
    summary: Summary
    view: View
    sent: View  # what this machine sent of that view
    encrypted: bool
    signed: bool
    ignored: int  # as in `held_back`
    held_back: HeldBack
    kept: int  # nodes and turns that are there only because the file held them already
    allowed_secrets: int
    left_out: list[Mention]  # changes that were in this file before, and that its checked-out version lacks
    unchanged: bool  # the file held all this already, and was left alone
    readers: list[Reader]  # the public keys that it is encrypted to
