"""A remote that is one ordinary .abhi file, which every push writes anew."""

import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from msgspec.structs import replace

from abhi.atomic import replacing
from abhi.crypto import envelope
from abhi.crypto.audience import Audience, with_recipients
from abhi.crypto.header import read_header
from abhi.crypto.identity import PublicKey
from abhi.crypto.keys import Keys
from abhi.errors import DamagedError, WaggleError
from abhi.file import formats
from abhi.file.outgoing import Outgoing
from abhi.file.source import Source
from abhi.paths import file_state
from abhi.remote import registry
from abhi.remote.key_file import has_key
from abhi.remote.protocol import FetchResult, RemoteChangedError, Traffic, not_there, retrying, unverified_key
from abhi.remote.registry import Remote
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.snapshot.validate import require_valid
from abhi.snapshot.vectors import MemoryVectors
from abhi.store.protocol import Store

if TYPE_CHECKING:
    from abhi.sharing.clearance import Cleared


class FileRemote:
    def __init__(self, store: Store, keys: Keys, remote: Remote, *, dry_run: bool = False) -> None:
        self.traffic = Traffic()
        self._store, self._keys, self._dry_run = store, keys, dry_run
        self._remote, self._key = registry.with_key(store, remote.name)
        self._path = Path(remote.url)
        self._state: Sequence[int] = ()
        self.source: Source

    def check(self) -> None:
        self.fetch()

    def fetch(self) -> FetchResult:
        self._state = file_state(self._path)
        data = _read(self._path)
        self.traffic.received += len(data)
        data, audience = self._decrypted(data) if self._key else (data, None)
        source = _opened(self._path, data, self._keys)
        self.source = source = replace(source, audience=audience or source.audience)
        readers = source.audience.recipients if source.audience else frozenset()
        return FetchResult(source.snapshot(), source=source, readers=readers)

    def publish(self, cleared: "Cleared[Any]") -> None:
        if not cleared.view.for_others:  # the file must not go on saying that it holds only reviewed nodes
            self.source = replace(self.source, view=replace(self.source.view, for_others=False))
        self._replace(cleared.snapshot, complete=cleared.complete)

    def _replace(self, snapshot: Snapshot, *, complete: bool) -> None:
        source = self.source
        with replacing(self._path) as stream:
            _write(stream, snapshot, source.view, source.audience, complete=complete and source.complete)
            self.traffic.sent += stream.tell()
            if file_state(self._path) != self._state:
                raise RemoteChangedError(f"{self._path} keeps changing, so it was left alone", "try again")

    def drop_old_text(self) -> None:
        """Do nothing: every push rewrites the file, so it has no old text."""

    def admit(self, recipients: Sequence[PublicKey]) -> None:
        snapshot = self.fetch().snapshot
        if self.source.audience:
            self.source = replace(self.source, audience=with_recipients(self.source.audience, recipients))
        self._replace(snapshot, complete=True)

    def audiences(self, *, overrule: bool = False) -> list[Audience]:
        self.fetch()
        return [self.source.audience] if self.source.audience else []

    def rekey(self, audience: Audience, *, force: bool) -> None:
        def attempt() -> None:
            snapshot = self.fetch().snapshot
            self.source = replace(self.source, audience=audience)
            self._replace(snapshot, complete=True)

        registry.keep_next_key(self._store, self._remote, audience.file_key)
        retrying(attempt)
        registry.switch_key(self._store, self._remote, audience.file_key)

    def _decrypted(self, data: bytes) -> tuple[bytes, Audience]:
        """Decrypt with a key that this machine has stored, and no other: a swapped file must never be sent records."""
        try:
            header = read_header(io.BytesIO(data))
            if (key := registry.next_key(self._store, self._remote)) and has_key(header, key):  # a rekey broke off
                self._key = key
                if not self._dry_run:
                    registry.switch_key(self._store, self._remote, key)
            if has_key(header, self._key):
                return envelope.open_sealed(io.BytesIO(data), self._key)
        except WaggleError:
            raise DamagedError(
                f"the remote {self._path} is damaged, or no longer has the key that this machine joined with",
                "if a sync tool is still copying it, try again later; otherwise remove the remote and set it up again",
            ) from None
        raise unverified_key(self._remote.url, self._remote.name, overrule=False)


def read_source(path: Path, keys: Keys) -> Source:
    """Open a file with a passphrase or identity, to join it."""
    return _opened(path, _read(path), keys)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise not_there(str(path)) from None
    except OSError as error:
        raise WaggleError(f"cannot read {path}: {error.strerror}") from error


def _opened(path: Path, data: bytes, keys: Keys) -> Source:
    source = formats.FileOpener(keys, vectors=True).open(str(path), io.BytesIO(data))
    if source.format != "abhi":
        raise WaggleError(f"{path} is not a schema-3 file", "`waggle convert` makes one of it")
    source.verify()
    return source


def create(path: Path, view: View, audience: Audience | None) -> None:
    with replacing(path) as stream:
        _write(stream, Snapshot(), view, audience, complete=True)


@contextmanager
def locking(path: Path) -> Iterator[None]:
    """Lock the file against this machine's other processes. The lock is on the folder, since the file gets replaced."""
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
    snapshot = snapshot if view.embeddings else replace(snapshot, vectors=MemoryVectors())
    report = require_valid(snapshot, text_keys=bool(snapshot.vectors.models()))
    outgoing = Outgoing(
        snapshot=snapshot,
        summary=report.summary,
        text_keys=report.text_keys,
        view=view,
        commit=None,
        complete=complete,
        weak_edges_below=0.0,
    )
    with envelope.sealing(target, audience) if audience else nullcontext(target) as stream:
        formats.write(stream, outgoing, "abhi")
