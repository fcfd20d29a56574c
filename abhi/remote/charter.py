"""Key files: they mark a folder or bucket as a remote, state its view, and hand its key to each reader."""

import io
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from abhi import limits
from abhi.crypto import envelope
from abhi.crypto.audience import Audience
from abhi.crypto.credentials import LockedError
from abhi.crypto.header import build_header
from abhi.crypto.identity import PublicKey
from abhi.crypto.keys import Keys
from abhi.errors import DamagedError, WaggleError
from abhi.remote.link import not_there
from abhi.remote.places import Place
from abhi.snapshot.summary import View

FORMAT = 1
_KEY_FILE = re.compile(r"waggle-(?P<id>[0-9a-f]{24})-[0-9a-f]{16}.*\.key")
_STILL_ARRIVING = "if a sync tool is still copying it, try again later"


class Charter(Struct, frozen=True):
    format: int
    id: str
    view: View


def new_id() -> str:
    """Ids sort by age, so that all machines agree which of two remotes in one place came first."""
    return f"{time.time_ns() // 1_000_000:012x}{os.urandom(6).hex()}"


def key_files(place: Place) -> dict[str, dict[str, int]]:
    """For each remote's id, its key files and their sizes."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for name, size in sorted(place.files("").items()):
        if match := _KEY_FILE.match(name):
            found[match["id"]][name] = size
    return dict(found)


def write(place: Place, charter: Charter, audience: Audience | None) -> None:
    """Add a key file. None is ever rewritten, so two machines may add readers at once."""
    data = msgspec.json.encode(charter)
    if audience:
        sealed = io.BytesIO()
        with envelope.sealing(sealed, audience) as stream:
            stream.write(data)
        data = sealed.getvalue()
    place.write(f"waggle-{charter.id}-{os.urandom(8).hex()}.key", data)


def audience_of(key: bytes, recipients: Iterable[PublicKey]) -> Audience:
    readers = frozenset(recipients)
    return Audience(build_header(key, b"", readers), key, readers, None)


def read(place: Place, url: str, keys: Keys) -> tuple[Charter, bytes]:
    """The charter and key of the first remote that was made here. The key is empty if it is not encrypted."""
    by_id = key_files(place)
    if not by_id:
        raise not_there(url)
    contents = {
        name: place.read(name, [(0, min(size, limits.MIB))])[0] if size else b""
        for files in by_id.values()
        for name, size in files.items()
    }
    # A plain key file beside an encrypted one must not talk this machine into sending plaintext.
    encrypted = any(map(envelope.is_sealed, contents.values()))
    failures: list[WaggleError] = []
    # Without a prompt first: an identity may open a later file than the one that has the passphrase.
    for attempt in (msgspec.structs.replace(keys, ask=None), *([keys] if keys.ask else [])):
        for name in by_id[min(by_id)]:
            try:
                return _opened(contents[name], min(by_id), attempt, encrypted=encrypted)
            except (LockedError, DamagedError) as error:
                failures.append(error)
    locked = [error for error in failures if isinstance(error, LockedError)]
    if not locked:
        raise DamagedError(f"the key file of {url} is damaged: {failures[0]}", _STILL_ARRIVING)
    # What is said of the passphrase helps more than that no identity fits.
    plainest = max(reversed(locked), key=lambda one: "passphrase" in str(one))
    raise LockedError(f"cannot open {url}: {plainest}", plainest.hint)


def _opened(data: bytes, id: str, keys: Keys, *, encrypted: bool) -> tuple[Charter, bytes]:
    key = b""
    if encrypted:
        if not envelope.is_sealed(data):
            raise DamagedError("it is not encrypted, while another in the same place is")
        data, audience = envelope.open_sealed(io.BytesIO(data), keys.credentials())
        key = audience.file_key
    try:
        charter = msgspec.json.decode(data, type=Charter)
    except (msgspec.DecodeError, RecursionError) as error:
        raise DamagedError(f"it is cut or malformed: {error}") from None
    if charter.format != FORMAT:
        raise WaggleError("the remote was made by a newer Waggle", "upgrade Waggle")
    if charter.id != id:
        raise DamagedError("it belongs to another remote")
    return charter, key


def check_present(place: Place, url: str, id: str, name: str) -> None:
    """An unmounted folder looks like an empty one, and must be neither read as empty nor written to."""
    ids = key_files(place).keys()
    if not ids:
        raise not_there(url)
    rejoin = f"run `waggle remote remove {name}`, `waggle clone {url}` and `waggle sync`; this machine loses nothing"
    if id not in ids:
        raise WaggleError(f"{url} now holds another remote than the one that this machine joined", rejoin)
    if id != min(ids):
        raise WaggleError(f"two machines ran `remote init` at {url}, and the other was first", rejoin)
