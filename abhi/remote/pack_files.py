"""The heads and packs of one remote as files: their names, their encryption, and which have wholly arrived."""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from abhi import limits
from abhi.crypto.objects import keyed_name, open_object, seal_object
from abhi.errors import DamagedError
from abhi.remote.backends import Backend
from abhi.remote.protocol import Span, Traffic

T = TypeVar("T")
Section = Literal["heads", "packs"]
Length = Annotated[int, Meta(ge=0)]

# A hash, the length of the leading part, and the whole size. A sync tool names its copies by adding to the end.
_NAME = re.compile(r"[0-9a-f]{32}-[1-9]\d{0,8}-[1-9]\d{0,9}")
REPAIR = (
    "if a sync tool is still copying it, try again later; "
    "otherwise `waggle remote prune --all` writes it anew from this machine"
)


class RemoteHead(Struct, frozen=True):
    """One push: a whole snapshot."""

    root: str
    packs: list[str]
    nonce: str


class PackEntry(Struct, frozen=True, gc=False, array_like=True):
    digest: str
    frame: Annotated[int, Meta(ge=1)]  # stored lengths
    vectors: Length
    crc: int  # of both as stored, to tell a sound copy of a pack from a spoilt one without a key


class PackIndex(Struct, frozen=True):
    """The leading part of a pack. Each entry's frame and vectors follow it, in order."""

    entries: list[PackEntry]
    retires: list[str]  # packs that earlier heads used, and the head of this push does not
    nonce: str


class Location(Struct, frozen=True, gc=False):
    """Where an object is stored: its pack, and its offset there."""

    pack: str
    start: int
    entry: PackEntry


class PackItem(Struct, frozen=True, gc=False):
    """A chunk, page or root, compressed for transfer."""

    digest: str
    frame: bytes
    vectors: bytes = b""


def locations(pack: str, index: PackIndex) -> dict[str, Location]:
    starts = accumulate((entry.frame + entry.vectors for entry in index.entries), initial=_lead(pack))
    return {entry.digest: Location(pack, start, entry) for entry, start in zip(index.entries, starts, strict=False)}


class PackFiles:
    """Reads, writes and deletes the heads and packs of one remote, encrypting them if it has a key."""

    def __init__(self, backend: Backend, url: str, id: str, key: bytes, traffic: Traffic) -> None:
        self._backend, self._url, self._top, self._key, self._traffic = backend, url, f"waggle-{id}", key, traffic
        self._copies: dict[Section, dict[str, dict[str, int]]] = {}

    def list_files(self, section: Section) -> None:
        """List a section's files. The other methods use this listing."""
        found: dict[str, dict[str, int]] = defaultdict(dict)
        for file, size in sorted(self._backend.files(f"{self._top}/{section}").items()):
            if match := _NAME.match(file):
                found[match[0]][file] = size
        self._copies[section] = dict(found)

    def names(self, section: Section) -> list[str]:
        return list(self._copies[section])

    def is_whole(self, section: Section, name: str) -> bool:
        return bool(self._whole_copies(section, name))

    def size(self, section: Section, names: Iterable[str]) -> int:
        return sum(size for name in names for size in self._copies[section].get(name, {}).values())

    def head(self, name: str) -> RemoteHead:
        return self._leading_part("heads", name, RemoteHead)

    def index(self, pack: str) -> PackIndex:
        index = self._leading_part("packs", pack, PackIndex)
        if _lead(pack) + sum(entry.frame + entry.vectors for entry in index.entries) != _size(pack):
            raise self.damaged(f"the index of pack {pack[:12]} does not fit it")
        return index

    def items(self, pack: str, wanted: Sequence[Location]) -> list[PackItem]:
        def parse(pieces: list[bytes]) -> list[PackItem]:
            return [self._item(one.entry, piece) for one, piece in zip(wanted, pieces, strict=True)]

        return self._read("packs", pack, [(one.start, one.entry.frame + one.entry.vectors) for one in wanted], parse)

    def put_head(self, root: str, packs: Iterable[str]) -> str:
        return self._put("heads", RemoteHead(root, sorted(packs), _nonce()), [])

    def put_pack(self, items: Sequence[PackItem], retires: Iterable[str] = ()) -> tuple[str, PackIndex]:
        entries: list[PackEntry] = []
        body: list[bytes] = []
        for item in items:
            frame = self._seal(item.frame, item.digest)
            vectors = item.vectors and self._seal(item.vectors, f"{item.digest}.vectors")
            entries.append(PackEntry(item.digest, len(frame), len(vectors), zlib.crc32(frame + vectors)))
            body += frame, vectors
        index = PackIndex(entries, sorted(retires), _nonce())
        return self._put("packs", index, body), index

    def remove(self, section: Section, names: Iterable[str]) -> None:
        for name in names:
            for file in self._copies[section].get(name, ()):
                self._backend.delete(f"{self._top}/{section}/{file}")

    def take_back(self, section: Section, name: str) -> None:
        """Delete a file that was just written, and so is not in the listing."""
        self._backend.delete(self._path(section, name))

    def damaged(self, cause: str) -> DamagedError:
        return DamagedError(f"the remote {self._url} is damaged: {cause}", REPAIR)

    def _path(self, section: Section, name: str) -> str:
        return f"{self._top}/{section}/{name}.{section[:-1]}"

    def _whole_copies(self, section: Section, name: str) -> list[str]:
        return [file for file, size in self._copies[section].get(name, {}).items() if size == _size(name)]

    def _put(self, section: Section, leading: RemoteHead | PackIndex, rest: list[bytes]) -> str:
        plain = msgspec.json.encode(leading)
        lead = self._seal(plain, hash := self._hash(plain))
        data = b"".join([lead, *rest])
        name = f"{hash}-{len(lead)}-{len(data)}"
        self._backend.write(self._path(section, name), data)
        self._traffic.sent += len(data)
        return name

    def _leading_part(self, section: Section, name: str, type: type[T]) -> T:
        def parse(pieces: list[bytes]) -> T:
            plain = self._open(pieces[0], name[:32])
            if self._hash(plain) != name[:32]:
                raise DamagedError("it does not match its name")
            return msgspec.json.decode(plain, type=type)

        if _lead(name) > min(limits.MANIFEST_BYTES, _size(name)):
            raise self.damaged(f"{section}/{name} states an impossible size")
        return self._read(section, name, [(0, _lead(name))], parse)

    def _read(self, section: Section, name: str, spans: list[Span], parse: Callable[[list[bytes]], T]) -> T:
        """Read and parse the first undamaged copy of a file."""
        for file in self._whole_copies(section, name):
            pieces = self._backend.read(f"{self._top}/{section}/{file}", spans)
            self._traffic.received += sum(map(len, pieces))
            try:
                return parse(pieces)
            except (DamagedError, msgspec.DecodeError, RecursionError):
                continue
        raise self.damaged(f"{section}/{name} is altered")

    def _item(self, entry: PackEntry, stored: bytes) -> PackItem:
        if zlib.crc32(stored) != entry.crc:
            raise DamagedError("it does not match its checksum")
        frame, vectors = stored[: entry.frame], stored[entry.frame :]
        vectors = vectors and self._open(vectors, f"{entry.digest}.vectors")
        return PackItem(entry.digest, self._open(frame, entry.digest), vectors)

    def _hash(self, plain: bytes) -> str:
        return keyed_name(self._key, plain)[:32]

    def _seal(self, plain: bytes, name: str) -> bytes:
        return seal_object(self._key, plain, name) if self._key else plain

    def _open(self, stored: bytes, name: str) -> bytes:
        return open_object(self._key, stored, name) if self._key else stored


def remove_all(backend: Backend, id: str) -> list[int]:
    """Delete every head and pack under this id, and return their sizes."""
    sizes = []
    for folder in (f"waggle-{id}/heads", f"waggle-{id}/packs"):
        for file, size in backend.files(folder).items():
            if _NAME.match(file):
                backend.delete(f"{folder}/{file}")
                sizes.append(size)
    return sizes


def _nonce() -> str:
    """Return a random value that makes a file's name unique, so that a late deletion cannot hit a newer file."""
    return os.urandom(16).hex()


def _lead(name: str) -> int:
    """Return the length of a file's leading part, which its name states."""
    return int(name.split("-")[1])


def _size(name: str) -> int:
    return int(name.split("-")[2])
