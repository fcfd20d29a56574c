"""A folder of this machine's identities and of the public keys that it trusts.

Each entry is a file that is created once and never rewritten, so processes need no lock.
"""

import os
import re
from pathlib import Path

import msgspec

from abhi.atomic import replacing
from abhi.crypto import trust
from abhi.crypto.identity import PUBLIC_PREFIX, SECRET_PREFIX, Identity, PublicKey, new_identity, parse_public_key
from abhi.crypto.trust import NamedKey
from abhi.errors import NotFoundError, WaggleError

DEFAULT_NAME = "default"
_NAME = re.compile(r"\w[\w.@+-]{0,47}")
_ENTRY_PREFIX = "key-"  # keeps clear of the names that Windows reserves, such as `con`
_SECRET, _PUBLIC = ".secret", ".public"


class KeyringEntry(msgspec.Struct, frozen=True):
    """A named public key. `own` is True if this machine has its secret key too."""

    name: str
    key: PublicKey
    own: bool


class Keyring(msgspec.Struct, frozen=True):
    """The keys in one folder. Reading creates no files, and names ignore letter case, as some file systems do."""

    folder: Path

    def new(self, name: str = DEFAULT_NAME) -> PublicKey:
        return self.import_identity(new_identity(), name)

    def import_identity(self, identity: Identity, name: str = DEFAULT_NAME) -> PublicKey:
        self._add(name, _SECRET, trust.format_identity_file(identity))
        return identity.public

    def export_identity(self, name: str | None = None) -> str:
        """The text of an identity file, secret included."""
        return trust.format_identity_file(self.identity(name))

    def trust(self, key: PublicKey, name: str) -> None:
        self._add(name, _PUBLIC, trust.format_trusted_keys([NamedKey(key)]))

    def distrust(self, name_or_key: str) -> None:
        """Stop trusting a key, under every name that it has."""
        key = self.public_key(name_or_key)
        entries = [entry for entry in self.entries() if entry.key == key]
        if not entries or any(entry.own for entry in entries):
            raise NotFoundError("that is not someone else's trusted key", "`waggle key list` shows the keys")
        for entry in entries:
            self._path(entry.name, _PUBLIC).unlink(missing_ok=True)

    def entries(self) -> list[KeyringEntry]:
        entries = [KeyringEntry(name, identity.public, own=True) for name, identity in self._identities().items()]
        for name, path in self._files(_PUBLIC).items():
            entries += [KeyringEntry(name, listed.key, own=False) for listed in trust.read_trusted_keys(path)]
        return entries

    def trusted(self) -> list[NamedKey]:
        """Every key here: a machine trusts its own identities."""
        return [NamedKey(entry.key, entry.name) for entry in self.entries()]

    def identities(self) -> tuple[Identity, ...]:
        return tuple(self._identities().values())

    def identity(self, name: str | None = None) -> Identity:
        """The identity of that name. With no name, the only one, or else the one called `default`."""
        identities = self._identities()
        if name is None and len(identities) == 1:
            return next(iter(identities.values()))
        wanted = _checked(DEFAULT_NAME if name is None else name)
        if wanted not in identities:
            hint = f"name one of {', '.join(identities)}" if identities else "make one with `waggle key new`"
            raise NotFoundError(f"there is no identity called {wanted}", hint)
        return identities[wanted]

    def public_key(self, name_or_key: str) -> PublicKey:
        """The key that a recipient argument stands for."""
        wanted = name_or_key.strip().lower()
        for entry in self.entries():
            if entry.name == wanted:
                return entry.key
        if wanted.startswith((PUBLIC_PREFIX, SECRET_PREFIX)):
            return parse_public_key(wanted)
        raise NotFoundError(f"there is no key called {_checked(wanted)}", "`waggle key list` shows the names")

    def _identities(self) -> dict[str, Identity]:
        return {name: trust.read_identity_file(path) for name, path in self._files(_SECRET).items()}

    def _files(self, suffix: str) -> dict[str, Path]:
        paths = sorted(self.folder.glob(f"{_ENTRY_PREFIX}*{suffix}"))
        return {path.stem.removeprefix(_ENTRY_PREFIX): path for path in paths}

    def _path(self, name: str, suffix: str) -> Path:
        return self.folder / f"{_ENTRY_PREFIX}{_checked(name)}{suffix}"

    def _add(self, name: str, suffix: str, text: str) -> None:
        """Create an entry. Adding the same one again changes nothing."""
        path = self._path(name, suffix)
        taken = WaggleError(f"there is already a key called {_checked(name)}", "choose another name")
        if self._path(name, _PUBLIC if suffix == _SECRET else _SECRET).exists():
            raise taken
        draft = self.folder / f".draft-{os.urandom(8).hex()}"
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.chmod(0o700)
            with replacing(draft) as stream:
                stream.write(text.encode())
            try:
                path.hardlink_to(draft)  # unlike a rename, this cannot replace a key that another process just made
            except FileExistsError:
                if path.read_bytes() != text.encode():
                    raise taken from None
            finally:
                draft.unlink()
        except OSError as error:
            raise WaggleError(f"cannot write {path}: {error.strerror}", "check the key folder") from error


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise WaggleError("a key's name is 1 to 48 letters, digits and . _ @ + -", "choose a name such as `laptop`")
    return name.lower()
