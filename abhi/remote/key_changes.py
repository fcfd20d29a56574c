"""Telling a real change of a remote's key from one that a removed reader, or the storage, has staged.

In a folder or bucket each key has an id, with its own key files, heads and packs. A machine moves to a new key only
if that key's file proves knowledge of the present one, and no other key competes with it. It never moves back.
"""

from msgspec.structs import replace

from abhi.crypto.credentials import LockedError
from abhi.crypto.keys import Keys
from abhi.crypto.objects import derive_key
from abhi.errors import WaggleError
from abhi.remote import key_file
from abhi.remote.backends import Backend
from abhi.remote.protocol import RemoteChangedError, not_there, unverified_key
from abhi.remote.registry import Remote


def proof_of(key: bytes) -> str:
    """Return a value that only a holder of the key can compute, and that does not reveal the key."""
    return derive_key(key, "successor").hex()


def next_id(id: str, new_key: bytes) -> str:
    """Return the id for the key that follows `id`.

    It sorts lower, since the lowest id in a folder or bucket is the remote.
    """
    return f"{max(int(id[:12], 16) - 1, 0):012x}{derive_key(new_key, 'id').hex()[:12]}"


def competing_ids(backend: Backend, remote: Remote) -> set[str]:
    """Return the ids of key files that may replace this machine's key. Raise if there are none and its own is gone."""
    ids, known = key_file.key_files(backend).keys(), {remote.id, *remote.earlier_ids}
    competing = {id for id in ids - known if id < max(known)}  # a higher one is a `remote init` that came second
    if competing or remote.id in ids:
        return competing
    if not ids:
        raise not_there(remote.url)
    if remote.earlier_ids:
        raise WaggleError(
            f"the current key file of {remote.url} is gone, and another is in its place, so nothing was exchanged",
            "restore it; if a removed reader can write there, make a new remote in a place where they cannot",
        )
    raise WaggleError(f"{remote.url} now holds another remote than the one that this machine joined", _rejoin(remote))


def check_unchanged(backend: Backend, remote: Remote) -> None:
    if competing_ids(backend, remote):
        raise RemoteChangedError(f"the key of {remote.url} was changed meanwhile", "try again")


def follow(backend: Backend, remote: Remote, key: bytes, keys: Keys, own_next_key: bytes) -> tuple[Remote, bytes]:
    """Return the remote under its newest key, or raise if that key cannot be opened or trusted.

    `own_next_key` is the key of a rekey that broke off on this machine, if there was one.
    """
    competing = competing_ids(backend, remote)
    if not competing:
        return remote, key
    files = key_file.key_files(backend)
    rekeyed = any(key_file.REKEYED in name for id in competing for name in files[id])
    if not (key and (rekeyed or remote.earlier_ids)):
        raise WaggleError(f"two machines ran `remote init` at {remote.url}, and the other was first", _rejoin(remote))
    if len(competing) > 1 or min(competing) > remote.id:
        raise unverified_key(remote.url, remote.name, overrule=True)
    (id,) = competing
    try:
        stated, new_key = _opened(backend, remote.url, id, keys, own_next_key)
    except LockedError:
        raise LockedError(
            f"the key of {remote.url} was changed, and this machine cannot open the new one, so nothing was exchanged",
            "give the new passphrase, or ask a reader to run `waggle remote add-recipient` with this machine's key",
        ) from None
    proven = new_key and stated.replaces.get(remote.id) == proof_of(key)
    if not proven or key_file.has_other_key(backend, id, new_key):
        raise unverified_key(remote.url, remote.name, overrule=True)
    return replace(remote, id=id, earlier_ids=tuple(sorted({*remote.earlier_ids, *stated.replaces}))), new_key


def _opened(
    backend: Backend, url: str, id: str, keys: Keys, own_next_key: bytes
) -> tuple[key_file.RemoteDescriptor, bytes]:
    if own_next_key and (opened := key_file.open_all(backend, id, own_next_key)):
        return opened[0][0], own_next_key
    return key_file.read(backend, url, keys, id=id)


def _rejoin(remote: Remote) -> str:
    return (
        f"if you know who made it, run `waggle remote remove {remote.name}`, `waggle clone {remote.url}` and "
        "`waggle sync`; this machine loses nothing"
    )
