"""readers: who can read an encrypted file, and changing that.

A change encrypts the same inner file under a new file key. So its signature holds, and a former reader's key opens
nothing that is written afterwards.
"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from abhi.atomic import replacing
from abhi.crypto import envelope
from abhi.crypto.audience import Audience, new_audience, unlock
from abhi.crypto.identity import PublicKey
from abhi.errors import NotFoundError, WaggleError
from abhi.paths import file_state, usable_path
from abhi.sharing import approved_readers, git_sides, shared_file
from abhi.sharing.access import Reader, named
from abhi.sharing.approved_readers import Approved
from abhi.sharing.recipients import audience_of
from abhi.workspace.sources import opened
from abhi.workspace.workspace import Workspace

File = str | os.PathLike[str]


class Readers(Struct, frozen=True, kw_only=True):
    path: str
    has_passphrase: bool
    readers: list[Reader]
    unapproved: list[str]  # the keys among those that this machine does not write to until they are accepted


def list_readers(workspace: Workspace, file: File) -> Readers:
    """Who can read an encrypted file. While git has it in a conflict, who could read the merge."""
    path = usable_path(file)
    return _described(workspace, path, _audience(workspace, path))


def accept_readers(workspace: Workspace, file: File) -> Readers:
    """Approve everyone who can read the file, so that this machine writes to them. The file stays as it is."""
    path = usable_path(file)
    audience = _audience(workspace, path)
    approved_readers.save(workspace.store, path, approved_readers.of(audience))
    return _described(workspace, path, audience)


def add_readers(workspace: Workspace, file: File, keys: Sequence[str]) -> Readers:
    """Let the owners of these public keys, or of keys with these names, read the file."""
    added = frozenset(map(workspace.keys.ring.public_key, keys))
    return _rekey(workspace, file, lambda old: new_audience(_passphrase(workspace, old), old.recipients | added), added)


def remove_readers(workspace: Workspace, file: File, keys: Sequence[str]) -> Readers:
    """Shut out the owners of these keys. They can still read the versions that exist, as in git's history."""
    removed = {workspace.keys.ring.public_key(key): key for key in keys}

    def without_them(old: Audience) -> Audience:
        if strangers := [given for key, given in removed.items() if key not in old.recipients]:
            raise NotFoundError(f"{strangers[0]} is no reader of {file}", f"`waggle readers list {file}` shows them")
        return _with_someone_left(_passphrase(workspace, old), old.recipients.difference(removed))

    return _rekey(workspace, file, without_them)


def change_passphrase(workspace: Workspace, file: File, passphrase: str | None) -> Readers:
    """Give the file a new passphrase, or with None take its passphrase away."""

    def with_it(old: Audience) -> Audience:
        new = _with_someone_left(passphrase, old.recipients)
        if new.passphrase and new.passphrase == old.passphrase:
            raise WaggleError("the new passphrase is the same as the old one", "choose another")
        return new

    return _rekey(workspace, file, with_it, sets_passphrase=True)


def _rekey(
    workspace: Workspace,
    file: File,
    change: Callable[[Audience], Audience],
    added: frozenset[PublicKey] = frozenset(),
    *,
    sets_passphrase: bool = False,
) -> Readers:
    path = usable_path(file)
    if shared_file.is_remote(workspace, path):
        raise WaggleError(f"{file} is a remote", "use `waggle remote rekey`, or the other `waggle remote` commands")
    if git_sides.is_unmerged(path):
        raise WaggleError(f"git has {file} in a conflict", "settle that first, with `waggle pull` and `commit -o`")
    before = file_state(path)
    inner, old = _decrypted(workspace, path)
    new = change(old)
    with replacing(path) as stream:
        with envelope.sealing(stream, new) as sealed:
            sealed.write(inner)
        if file_state(path) != before:
            raise WaggleError(f"{file} changed while it was being written, so it was left alone", "try again")
    if workspace.has_store:  # whoever was on the list without approval stays unapproved
        now = approved_readers.of(new)
        was = approved_readers.load(workspace.store, path) or approved_readers.of(old)
        passphrase = now.passphrase if sets_passphrase or was.passphrase else ""
        recipients = now.recipients & was.recipients.union(map(str, added))
        approved_readers.save(workspace.store, path, Approved(recipients, passphrase, was.only_read))
    return _described(workspace, path, new)


def _decrypted(workspace: Workspace, path: Path) -> tuple[bytes, Audience]:
    """The inner file of an envelope, and who can read it."""
    if not os.path.isfile(path):  # noqa: PTH113 (it never raises)
        raise NotFoundError(f"there is no file called {path}")
    with path.open("rb") as stream:
        if envelope.is_sealed(stream.peek()):
            return envelope.open_sealed(stream, workspace.keys.credentials())
    _audience(workspace, path)
    raise WaggleError(
        f"{path} has the encryption of waggle-mcp 0.0.1, which has no list of readers",
        f"make it a schema-3 file first: `waggle convert {path} -o {path} --format abhi`",
    )


def _audience(workspace: Workspace, path: Path) -> Audience:
    with opened(workspace) as sources:
        sides = git_sides.open_unmerged(sources, path)
        audience = git_sides.audience(sides) if sides else audience_of(sources.open(path))
    if audience is None:
        raise WaggleError(f"{path} is not encrypted, so anyone can read it", "write it with --recipient or --encrypt")
    return audience


def _passphrase(workspace: Workspace, audience: Audience) -> str | None:
    """The passphrase that the new file key must be wrapped for, even if an identity has opened the file."""
    if audience.has_passphrase and audience.passphrase is None:
        audience = unlock(audience.header, replace(workspace.keys.credentials(), identities=()))
    return audience.passphrase.decode() if audience.passphrase else None


def _with_someone_left(passphrase: str | None, recipients: frozenset[PublicKey]) -> Audience:
    if passphrase is None and not recipients:
        raise WaggleError("nobody could read the file any more", "add another reader first")
    return new_audience(passphrase, recipients)


def _described(workspace: Workspace, path: Path, audience: Audience) -> Readers:
    approved = approved_readers.load(workspace.store, path) if workspace.has_store else None
    return Readers(
        path=str(path),
        has_passphrase=audience.has_passphrase,
        readers=named(audience.recipients, workspace.keys),
        unapproved=sorted(map(str, approved_readers.unapproved(approved, audience))) if approved else [],
    )
