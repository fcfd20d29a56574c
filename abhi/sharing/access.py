"""Who can read a file, who signed it, and which part of a memory it is meant to hold."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import Struct

from abhi.crypto.keys import Keys
from abhi.crypto.verdict import Verdict
from abhi.errors import DamagedError
from abhi.file.source import Source
from abhi.snapshot.summary import View

if TYPE_CHECKING:
    from abhi.crypto.identity import PublicKey


class Reader(Struct, frozen=True):
    """A public key that can open a file."""

    key: str
    name: str = ""  # from this machine's keyring, never from the file


class Access(Struct, frozen=True, kw_only=True):
    """A file's view, readers and signer."""

    view: View = View()
    encrypted: bool = False
    has_passphrase: bool = False
    readers: list[Reader] = []  # the public keys that it is encrypted to
    signed: bool = False
    signer: Verdict | None = None  # None if it is not signed, or if the signature does not hold


def access_of(source: Source, keys: Keys) -> Access:
    audience = source.audience
    try:
        signer = source.signer() if source.signed else None
    except DamagedError:
        signer = None
    return Access(
        view=source.view,
        encrypted=source.encrypted,
        has_passphrase=audience.has_passphrase if audience else source.encrypted,
        readers=named(audience.recipients, keys) if audience else [],
        signed=source.signed,
        signer=signer,
    )


def named(recipients: "Iterable[PublicKey]", keys: Keys) -> list[Reader]:
    """The recipients with the names that this machine has for them, those without a name last."""
    names = {entry.key: entry.name for entry in keys.ring.entries()}
    readers = (Reader(str(key), names.get(key, "")) for key in recipients)
    return sorted(readers, key=lambda reader: (not reader.name, reader.name, reader.key))
