"""Key files: they mark a folder or bucket as a remote, state its view, and hand its key to each reader."""

import io
import os
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from abhi import limits
from abhi.crypto import envelope
from abhi.crypto.audience import Audience
from abhi.crypto.credentials import LockedError
from abhi.crypto.header import Header, build_header, read_header, read_roster
from abhi.crypto.identity import PublicKey
from abhi.crypto.keys import Keys
from abhi.errors import DamagedError, WaggleError
from abhi.remote.backends import Backend
from abhi.remote.protocol import RemoteChangedError, WrongKeyError, check_fingerprint, not_there
from abhi.snapshot.summary import View

FORMAT = 1
_KEY_FILE = re.compile(r"waggle-(?P<id>[0-9a-f]{24})-[0-9a-f]{16}.*\.key")
STILL_ARRIVING = "if a sync tool is still copying it, try again later"
REKEYED = "-rekeyed"  # in the name of a key file that replaces others
RemoteId = Annotated[str, Meta(pattern=r"\A[0-9a-f]{24}\Z")]


class RemoteDescriptor(Struct, frozen=True, omit_defaults=True):
    """The content of a key file: the remote's format, id and view."""

    format: int
    id: str
    view: View
    replaces: dict[RemoteId, str] = {}  # after a rekey: for each earlier id, proof that its key was known


def new_id() -> str:
    """Return a new remote id. Ids sort by age, so all machines agree which of two remotes in a folder came first."""
    return f"{time.time_ns() // 1_000_000:012x}{os.urandom(6).hex()}"


def key_files(backend: Backend) -> dict[str, dict[str, int]]:
    """For each remote's id, its key files and their sizes."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for name, size in sorted(backend.files("").items()):
        if match := _KEY_FILE.match(name):
            found[match["id"]][name] = size
    return dict(found)


def write(backend: Backend, descriptor: RemoteDescriptor, audience: Audience | None) -> None:
    """Add a key file. None is ever rewritten, so two machines may add readers at once."""
    data = msgspec.json.encode(descriptor)
    if audience:
        sealed = io.BytesIO()
        with envelope.sealing(sealed, audience) as stream:
            stream.write(data)
        data = sealed.getvalue()
    backend.write(f"waggle-{descriptor.id}-{os.urandom(8).hex()}{REKEYED if descriptor.replaces else ''}.key", data)


def remove(backend: Backend, ids: Collection[str]) -> None:
    """Delete the key files of these ids."""
    for id, files in key_files(backend).items():
        for name in files if id in ids else ():
            backend.delete(name)


def audience_of(key: bytes, recipients: Iterable[PublicKey]) -> Audience:
    readers = frozenset(recipients)
    return Audience(build_header(key, b"", readers), key, readers, None)


def read(
    backend: Backend, url: str, keys: Keys, *, id: str = "", fingerprint: str = ""
) -> tuple[RemoteDescriptor, bytes]:
    """Return the descriptor and key of the remote `id`, by default the lowest id. A plain remote's key is empty."""
    by_id = key_files(backend)
    if not by_id:
        raise not_there(url)
    id = id or min(by_id)
    contents = {name: data for files in by_id.values() for name, data in _contents(backend, files).items()}
    # A plain key file beside an encrypted one must not talk this machine into sending plaintext.
    encrypted = any(map(envelope.is_sealed, contents.values()))
    failures: list[WaggleError] = []
    # Without a prompt first: an identity may open a later file than the one that has the passphrase.
    for attempt in (msgspec.structs.replace(keys, ask=None), *([keys] if keys.ask else [])):
        for name in by_id.get(id, ()):
            try:
                descriptor, key = _opened(contents[name], id, attempt, encrypted=encrypted)
                check_fingerprint(url, key, fingerprint)
                return descriptor, key
            except (LockedError, DamagedError, WrongKeyError) as error:
                failures.append(error)
    if not failures:
        raise RemoteChangedError(f"key files keep vanishing from {url}", "try again")
    if wrong := [error for error in failures if isinstance(error, WrongKeyError)]:
        raise wrong[0]
    locked = [error for error in failures if isinstance(error, LockedError)]
    if not locked:
        raise DamagedError(f"the key file of {url} is damaged: {failures[0]}", STILL_ARRIVING)
    # What is said of the passphrase helps more than that no identity fits.
    plainest = max(reversed(locked), key=lambda one: "passphrase" in str(one))
    raise LockedError(f"cannot open {url}: {plainest}", plainest.hint)


def open_all(backend: Backend, id: str, key: bytes) -> list[tuple[RemoteDescriptor, Audience]]:
    """Return the key files of `id` that were written with this key. Anyone could have written the others."""
    opened = []
    for data in _contents(backend, key_files(backend).get(id, {})).values():
        with suppress(WaggleError):
            plain, audience = envelope.open_sealed(io.BytesIO(data), key)
            opened.append((_parsed(plain, id), audience))
    return opened


def readers(backend: Backend, id: str, key: bytes) -> frozenset[PublicKey]:
    """Return the public keys that were given this key. A plain remote has none."""
    opened = open_all(backend, id, key) if key else []
    return frozenset(reader for _, audience in opened for reader in audience.recipients)


def has_other_key(backend: Backend, id: str, key: bytes) -> bool:
    """Return whether a key file of `id` hands out another key than this one."""
    headers = []
    for data in _contents(backend, key_files(backend).get(id, {})).values():
        with suppress(WaggleError):  # a file that is cut short hands out no key
            headers.append(read_header(io.BytesIO(data)))
    return not all(has_key(header, key) for header in headers)


def has_key(header: Header, key: bytes) -> bool:
    """Return whether an envelope's header was made for this key."""
    try:
        read_roster(header, key)
    except DamagedError:
        return False
    return True


def _contents(backend: Backend, files: dict[str, int]) -> dict[str, bytes]:
    return {name: backend.read(name, [(0, min(size, limits.MIB))])[0] if size else b"" for name, size in files.items()}


def _opened(data: bytes, id: str, keys: Keys, *, encrypted: bool) -> tuple[RemoteDescriptor, bytes]:
    if not encrypted:
        return _parsed(data, id), b""
    if not envelope.is_sealed(data):
        raise DamagedError("it is not encrypted, while another in the same place is")
    data, audience = envelope.open_sealed(io.BytesIO(data), keys.credentials())
    return _parsed(data, id), audience.file_key


def _parsed(data: bytes, id: str) -> RemoteDescriptor:
    try:
        descriptor = msgspec.json.decode(data, type=RemoteDescriptor)
    except (msgspec.DecodeError, RecursionError) as error:
        raise DamagedError(f"it is cut or malformed: {error}") from None
    if descriptor.format != FORMAT:
        raise WaggleError("the remote was made by a newer Waggle", "upgrade Waggle")
    if descriptor.id != id:
        raise DamagedError("it belongs to another remote")
    return descriptor
