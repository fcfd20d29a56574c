"""The readers that this machine's user has approved for each encrypted file.

Anyone can encrypt a file to a list of public keys, so a file's own list proves nothing. The list is trusted the first
time the file is seen. After that it may shrink, and only the user may let it grow.
"""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from abhi import canonical, git
from abhi.crypto.audience import Audience
from abhi.crypto.identity import PublicKey
from abhi.crypto.keys import Keys
from abhi.errors import WaggleError
from abhi.sharing.access import named
from abhi.store.protocol import Store
from abhi.store.setting_keys import FILE_READERS
from abhi.workspace.workspace import Workspace


class Approved(Struct, frozen=True):
    """The readers that are approved for one file."""

    recipients: frozenset[str]
    passphrase: str  # a fingerprint of its key slot and the file key; empty if there is no passphrase
    only_read: bool = False  # they come from a pull, and the user has neither written to them nor accepted them


_READERS = FILE_READERS.holding(Approved)


def of(audience: Audience) -> Approved:
    """Return an audience in the form that is stored."""
    slot = audience.header.passphrase_slot
    passphrase = canonical.fingerprint("passphrase slot", slot.hex(), audience.file_key.hex()) if slot else ""
    return Approved(frozenset(map(str, audience.recipients)), passphrase)


def load(store: Store, path: Path) -> Approved | None:
    """Return a file's approved readers, or None if it was never seen encrypted here."""
    return _READERS.get(store, _key(path))


def save(store: Store, path: Path, approved: Approved | None) -> None:
    if load(store, path) != approved:
        with store.writing():
            _READERS.set(store, _key(path), approved)


def note_read(store: Store, path: Path, audience: Audience | None) -> None:
    """Update the approved readers after a pull. One whom the file has dropped is no longer approved."""
    if audience is None:
        return
    before, now = load(store, path), of(audience)
    if before is None:
        save(store, path, Approved(now.recipients, now.passphrase, only_read=True))
    elif now.recipients <= before.recipients:  # a list with strangers on it says nothing of who has left
        save(store, path, Approved(now.recipients, now.passphrase and before.passphrase, before.only_read))


def check(
    approved: Approved | None, audience: Audience | None, path: Path, keys: Keys, usual: Iterable[str] = ()
) -> None:
    """Refuse an audience that was taken from the file and is wider than the approved one.

    Until the user has approved any, their `usual` recipients, if they have some, are the limit.
    """
    if audience is None:
        if approved:
            raise WaggleError(
                f"{path} was encrypted, and this would write it as plain text",
                "say who may read it with --recipient or --encrypt, or give --decrypt",
            )
        return
    strangers = unapproved(approved, audience) if approved else set()
    if (approved is None or approved.only_read) and (allowed := {*map(keys.ring.public_key, usual)}):
        strangers |= audience.recipients - allowed - {identity.public for identity in keys.ring.identities()}
    names = [reader.name or reader.key for reader in named(strangers, keys)]
    if approved and has_new_passphrase(approved, audience):
        names.append("whoever has its new passphrase")
    if names:
        raise WaggleError(
            f"{path} has readers that you have not approved: {', '.join(names)}",
            f"if they may read what you write, run `waggle readers accept {path}`; "
            "if not, name those who may with --recipient",
        )


def check_merge(workspace: Workspace, path: Path, merged: Audience, sides: Iterable[Audience]) -> None:
    """Refuse a merge that shows one side's work to a reader whom only the other side lists, unless approved."""
    approved = load(workspace.store, path) if workspace.has_store else None
    for known in map(of, sides):
        if approved:
            passphrase = known.passphrase if has_new_passphrase(approved, merged) else of(merged).passphrase
            known = Approved(known.recipients | approved.recipients, passphrase)
        check(known, merged, path, workspace.keys)


def unapproved(approved: Approved, audience: Audience) -> set[PublicKey]:
    return {key for key in audience.recipients if str(key) not in approved.recipients}


def has_new_passphrase(approved: Approved, audience: Audience) -> bool:
    """Whether the file has an unapproved passphrase. One that the user gave to open it may replace the old one."""
    replaces_one = audience.passphrase is not None and approved.passphrase
    return of(audience).passphrase not in ("", approved.passphrase) and not replaces_one


def _key(path: Path) -> str:
    return git.file_id(path)
