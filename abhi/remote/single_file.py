"""A remote that is one ordinary .abhi file, which every push writes anew."""

import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from abhi.atomic import replacing
from abhi.crypto import envelope
from abhi.crypto.audience import Audience, with_recipients
from abhi.crypto.identity import PublicKey
from abhi.crypto.keys import Keys
from abhi.errors import DamagedError, WaggleError
from abhi.file import formats
from abhi.file.outgoing import Outgoing
from abhi.file.source import Source
from abhi.paths import file_state
from abhi.remote.link import Fetched, RemoteChangedError, Traffic, not_there
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.snapshot.survey import sound_survey
from abhi.snapshot.vectors import Held


class FileLink:
    """`key` is the file's key, empty if it is not encrypted, or None if `keys` must find out."""

    def __init__(self, path: Path, key: bytes | None, keys: Keys) -> None:
        self.traffic = Traffic()
        self._path, self._key, self._keys = path, key, keys
        self._state: Sequence[int] = ()
        self.source: Source

    def check(self) -> None:
        self.fetch()

    def fetch(self) -> Fetched:
        self._state = file_state(self._path)
        try:
            data = self._path.read_bytes()
        except FileNotFoundError:
            raise not_there(str(self._path)) from None
        except OSError as error:
            raise WaggleError(f"cannot read {self._path}: {error.strerror}") from error
        self.traffic.received += len(data)
        data, audience = self._decrypted(data) if self._key else (data, None)
        source = formats.Reader(self._keys, vectors=True).open(str(self._path), io.BytesIO(data))
        if source.format != "abhi":
            raise WaggleError(f"{self._path} is not a schema-3 file", "`waggle convert` makes one of it")
        source.verify()
        self.source = replace(source, audience=audience or source.audience)
        return Fetched(source.snapshot(), source=self.source)

    def publish(self, snapshot: Snapshot, *, complete: bool) -> None:
        source = self.source
        with replacing(self._path) as stream:
            _write(stream, snapshot, source.view, source.audience, complete=complete and source.complete)
            self.traffic.sent += stream.tell()
            if file_state(self._path) != self._state:
                raise RemoteChangedError(f"{self._path} keeps changing, so it was left alone", "try again")

    def admit(self, recipients: Sequence[PublicKey]) -> None:
        snapshot = self.fetch().snapshot
        if self.source.audience:
            self.source = replace(self.source, audience=with_recipients(self.source.audience, recipients))
        self.publish(snapshot, complete=True)

    def _decrypted(self, data: bytes) -> tuple[bytes, Audience]:
        """With the key that this machine has kept, and no other: a file that was swapped must get no records."""
        try:
            return envelope.open_sealed(io.BytesIO(data), self._key or b"")
        except WaggleError:
            raise DamagedError(
                f"the remote {self._path} is damaged, or no longer has the key that this machine joined with",
                "if a sync tool is still copying it, try again later; otherwise remove the remote and set it up again",
            ) from None


def create(path: Path, view: View, audience: Audience | None) -> None:
    with replacing(path) as stream:
        _write(stream, Snapshot(), view, audience, complete=True)


@contextmanager
def turn_at(path: Path) -> Iterator[None]:
    """Let this machine's processes take turns. The lock is on the folder, since the file gets replaced."""
    if sys.platform == "win32" or not path.parent.is_dir():
        yield
        return
    import fcntl

    descriptor = os.open(path.parent, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network drives have no locks; the check before each write remains
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _write(target: BinaryIO, snapshot: Snapshot, view: View, audience: Audience | None, *, complete: bool) -> None:
    snapshot = snapshot if view.embeddings else replace(snapshot, vectors=Held())
    surveyed = sound_survey(snapshot, text_keys=bool(snapshot.vectors.models()))
    outgoing = Outgoing(
        snapshot=snapshot,
        summary=surveyed.summary,
        text_keys=surveyed.text_keys,
        view=view,
        commit=None,
        complete=complete,
        weak_edges_below=0.0,
    )
    with envelope.sealing(target, audience) if audience else nullcontext(target) as stream:
        formats.write(stream, outgoing, "abhi")
