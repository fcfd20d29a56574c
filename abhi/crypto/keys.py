"""The keys that a workspace has at hand. Nothing is read or loaded until a file needs it."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from abhi.crypto.credentials import Credentials
    from abhi.crypto.keyring import Keyring
    from abhi.crypto.trust import NamedKey

DEFAULT_FOLDER = "~/.waggle/keys"


class Keys(Struct, frozen=True, kw_only=True):
    """Where a workspace finds passphrases, identities and trusted keys, and which signatures it demands."""

    folder: str | os.PathLike[str] = DEFAULT_FOLDER  # this machine's identities, and the keys that it trusts
    passphrase: str | None = None
    old_passphrase: str | None = None  # opens the sides of a merge in git that are from before it was changed
    ask: Callable[[bool], str] | None = None  # prompts for a passphrase; True: it is a new one, so confirm it
    trusted_keys: str | os.PathLike[str] | None = None  # a file that takes the place of the folder's trust
    require_signature: bool = False  # turn away files that no trusted key signed
    expect_signature: bool = False  # turn away files that nobody signed

    def __repr__(self) -> str:
        return f"Keys(folder={self.folder!r})"

    @property
    def ring(self) -> "Keyring":
        from abhi.crypto.keyring import Keyring

        return Keyring(Path(self.folder).expanduser())

    def credentials(self) -> "Credentials":
        from abhi.crypto.credentials import Credentials

        ask = self.ask
        return Credentials(self.passphrase, self.ring.identities(), (lambda: ask(False)) if ask else None)

    def trusted(self) -> "list[NamedKey]":
        from abhi.crypto.trust import read_trusted_keys

        return read_trusted_keys(Path(self.trusted_keys).expanduser()) if self.trusted_keys else self.ring.trusted()
