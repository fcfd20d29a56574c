"""What to write, and what was written."""

import os
from collections.abc import Sequence
from typing import BinaryIO

from msgspec import Struct

from abhi.file.source import FileFormat
from abhi.snapshot.summary import Summary, View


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

    encrypt: bool = False  # to `recipients`, or if there are none to the workspace's passphrase
    recipients: Sequence[str] = ()  # public keys, or their names in the keyring
    passphrase: str | None = None  # encrypts to this too, unless it only served to open an input
    usual_recipients: Sequence[str] = ()  # for a file that nothing else encrypts
    decrypt: bool = False  # write plaintext, even from an encrypted input or over an encrypted file
    sign: bool = False
    sign_as: str | None = None  # the identity's name, if there are several

    overwrite: bool = False  # even if the file holds work that is nowhere else
    force: bool = False  # even if it would hold secrets
    remember_forced: bool = True  # and do not ask about those secrets again

    def __repr__(self) -> str:
        return f"Export({self.to!r})"


Destination = Export | str | os.PathLike[str]


class Written(Struct, frozen=True, kw_only=True):
    output_path: str
    format: FileFormat
    content_hash: str
    summary: Summary
    view: View
    encrypted: bool
    signed: bool
    ignored: int  # records that .abhiignore kept out
    allowed_secrets: int
