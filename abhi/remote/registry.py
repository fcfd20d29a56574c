"""The remotes that this machine knows."""

import re
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from abhi.errors import NotFoundError, WaggleError
from abhi.history.refs import FIRST_BRANCH
from abhi.snapshot.summary import View
from abhi.store.protocol import Store
from abhi.store.setting_keys import NEXT_REMOTE_KEYS, PACK_INDEXES, REMOTE_KEYS, REMOTES

DEFAULT_NAME = "origin"
_NAME = re.compile(r"\w[\w-]{0,47}")


class Remote(Struct, frozen=True, kw_only=True):
    """Its key is kept apart, so that this can be shown anywhere."""

    name: str
    url: str
    kind: Literal["file", "objects", "server"]
    bounds: View = View()  # the remote's own view, the same for every machine
    view: View = View()  # what this machine sends: that, or less
    branch: str = FIRST_BRANCH  # the only one that is pushed unasked
    encrypted: bool = True
    id: str = ""  # tells apart two remotes that were made in one folder or bucket, or a server's tenants
    earlier_ids: tuple[str, ...] = ()  # that it had before its key was changed
    projects: tuple[str, ...] = ()  # that a server's key is limited to
    for_others: bool | None = None  # other people read it; None if it was joined with 0.1.0 and not read since
    own_readers: tuple[str, ...] = ()  # public keys that the user has called those of their own machines
    chosen_projects: tuple[str, ...] | None = None  # that other people get; None until the remote has been read
    all_projects: bool = False  # other people get every project, and the records with none
    auto_sync: bool = False  # a conversation pulls it at its start, and pushes to it after its end
    endpoint: str = ""  # of a bucket that is not at its cloud's usual address


_REMOTES = REMOTES.holding(Remote)


def all_remotes(store: Store) -> dict[str, Remote]:
    return _REMOTES.all(store)


def find(store: Store, name: str | None) -> Remote:
    """With no name, the only remote, or else the one called `origin`."""
    known = all_remotes(store)
    if not known:
        raise NotFoundError(
            "this memory has no remote", "make one with `waggle remote init URL`, or join one with `waggle clone URL`"
        )
    if name is None and len(known) == 1:
        return next(iter(known.values()))
    if (name or DEFAULT_NAME) not in known:
        cause = f"there is no remote called {name}" if name else "there are several remotes"
        raise NotFoundError(cause, f"name one of {', '.join(known)}")
    return known[name or DEFAULT_NAME]


def check_unused(store: Store, name: str) -> None:
    if not _NAME.fullmatch(name):
        raise WaggleError("a remote's name is 1 to 48 letters, digits, _ and -", "choose a name such as `team`")
    if name in all_remotes(store):
        raise WaggleError(
            f"there is already a remote called {name}", f"choose another name, or run `waggle remote remove {name}`"
        )


def add(store: Store, remote: Remote, key: bytes) -> None:
    with store.writing():
        check_unused(store, remote.name)
        _REMOTES.set(store, remote.name, remote)
        REMOTE_KEYS.set(store, remote.name, key)


def update(store: Store, name: str, **fields: Any) -> Remote:
    """Change some fields of a remote, and return it. One that becomes other people's stops syncing automatically."""
    with store.writing():
        before = find(store, name)
        remote = replace(before, **fields)
        if remote.for_others and not before.for_others:
            remote = replace(remote, auto_sync=False)
        _REMOTES.set(store, name, remote)
    return remote


def switch_key(store: Store, remote: Remote, key: bytes) -> None:
    """Keep a remote's new key, with the ids that belong to it."""
    with store.writing():
        update(store, remote.name, id=remote.id, earlier_ids=remote.earlier_ids)
        REMOTE_KEYS.set(store, remote.name, key)
        NEXT_REMOTE_KEYS.set(store, remote.name, None)


def keep_next_key(store: Store, remote: Remote, key: bytes) -> None:
    """Note the key that a rekey is about to write, so that this machine knows it even if the rekey breaks off."""
    NEXT_REMOTE_KEYS.set(store, remote.name, key)


def next_key(store: Store, remote: Remote) -> bytes:
    return NEXT_REMOTE_KEYS.get(store, remote.name) or b""


def with_key(store: Store, name: str) -> tuple[Remote, bytes]:
    """Return a remote and its key from one state of the database, since a rekey changes both."""
    with store.reading():
        remote = find(store, name)
        return remote, key_of(store, remote)


def remove(store: Store, remote: Remote) -> None:
    with store.writing():
        _REMOTES.set(store, remote.name, None)
        REMOTE_KEYS.set(store, remote.name, None)
        NEXT_REMOTE_KEYS.set(store, remote.name, None)
        keep_indexes(store, remote, dict.fromkeys(indexes(store, remote)))


def key_of(store: Store, remote: Remote) -> bytes:
    """A server's API key, or the key that encrypts another remote. Empty for one that is not encrypted."""
    key = REMOTE_KEYS.get(store, remote.name) or b""
    if remote.encrypted and not key:
        raise WaggleError(f"this machine has no key for the remote {remote.name}", "remove it, and clone it again")
    return key


def indexes(store: Store, remote: Remote) -> dict[str, str]:
    """A cache of what each of the remote's packs holds. It has digests, and no text."""
    return PACK_INDEXES.below(remote.name).all(store)


def keep_indexes(store: Store, remote: Remote, by_pack: dict[str, str | None]) -> None:
    if by_pack:
        with store.writing():
            for pack, index in by_pack.items():
                PACK_INDEXES.below(remote.name).set(store, pack, index)
