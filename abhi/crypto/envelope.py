"""The envelope: a header of key slots, then a whole inner file as one authenticated stream."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, BinaryIO, cast

from abhi.crypto import primitives
from abhi.crypto.audience import Audience, unlock
from abhi.crypto.credentials import Credentials
from abhi.crypto.header import MAGIC, read_exactly, read_header, read_roster
from abhi.errors import DamagedError, WaggleError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

MAX_SIZE = 8 << 30  # of the inner file, which has to fit in memory
_PIECE_SIZE = 1 << 16  # stays in the processor's cache, and in memory that the allocator reuses
_OPENING_SIZE = 56  # the stream's salt, and its commitment to the file key and the header
_SEALED_CHUNK_SIZE = (16 << 10) + primitives.TAG_SIZE


def is_sealed(start: bytes) -> bool:
    """Whether a file that starts with these bytes is an envelope, of any version."""
    return start.startswith(MAGIC[:-1])


@contextmanager
def sealing(target: BinaryIO, audience: Audience) -> Iterator[BinaryIO]:
    """Yield a write-only stream, with no `seek` or `tell`, that encrypts into `target` under a fresh salt.

    If the block raises, the last chunk is not written, so the output does not open.
    """
    with _Sealer(target, audience) as stream:
        yield cast(BinaryIO, stream)
        stream.finish()


class _Sealer(io.RawIOBase):
    def __init__(self, target: BinaryIO, audience: Audience) -> None:
        header = bytes(audience.header)
        self._target = target
        self._encryptor = primitives.stream_encryptor(audience.file_key, header)
        self._size = 0
        target.write(header)

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer") -> int:
        if self.closed:
            raise ValueError("write to a closed envelope")
        view = memoryview(data)
        if view.nbytes:  # an empty array cannot be cast
            view = view.cast("B")
            self._size += len(view)
            _check_size(self._size)
            for start in range(0, len(view), _PIECE_SIZE):
                self._target.write(self._encryptor.update(view[start : start + _PIECE_SIZE]))
        return view.nbytes

    def finish(self) -> None:
        self._target.write(self._encryptor.finalize())


def open_sealed(source: BinaryIO, credentials: Credentials | bytes) -> tuple[bytes, Audience]:
    """Decrypt the envelope at `source`, a buffered file or pipe. Nothing is returned unless all of it is intact.

    `credentials` may be the file key itself. The plaintext is held once: `io.BytesIO` hands over its buffer here,
    and shares it when it wraps the result.
    """
    audience, pieces = _begin(source, credentials)
    plaintext = io.BytesIO()
    if source.seekable():
        _reserve(plaintext, source)
    _write_all(pieces, plaintext)
    plaintext.truncate()
    return plaintext.getvalue(), audience


def unseal_to(target: BinaryIO, source: BinaryIO, credentials: Credentials) -> None:
    """Decrypt an envelope into a file, without holding it in memory. If this raises, discard what was written."""
    _write_all(_begin(source, credentials)[1], target)


def _write_all(pieces: Iterator[bytes], target: BinaryIO) -> None:
    try:
        for piece in pieces:
            _check_size(target.tell() + len(piece))
            target.write(piece)
    except primitives.NotAuthenticError:
        raise DamagedError("the encrypted file is cut short or altered") from None


def _begin(source: BinaryIO, credentials: Credentials | bytes) -> tuple[Audience, Iterator[bytes]]:
    header = read_header(source)
    opening = read_exactly(source, _OPENING_SIZE)
    if isinstance(credentials, bytes):
        audience = Audience(header, credentials, read_roster(header, credentials), None)
    else:
        audience = unlock(header, credentials)
    ciphertext = chain([opening], iter(partial(source.read, _PIECE_SIZE), b""))
    pieces = primitives.decrypt_stream(audience.file_key, bytes(header), ciphertext)
    try:
        next(pieces)  # checks the commitment and yields no plaintext
    except primitives.NotAuthenticError:
        raise DamagedError("the encrypted file's header or key slots are altered") from None
    return audience, pieces


def _reserve(plaintext: io.BytesIO, source: BinaryIO) -> None:
    """Size the buffer once, as growing it may copy it."""
    position = source.tell()
    sealed_size = source.seek(0, io.SEEK_END) - position
    source.seek(position)
    size = sealed_size - primitives.TAG_SIZE * (sealed_size // _SEALED_CHUNK_SIZE + 1)
    _check_size(size)
    if size > 0:
        plaintext.seek(size - 1)
        plaintext.write(b"\0")
        plaintext.seek(0)


def _check_size(size: int) -> None:
    if size > MAX_SIZE:
        raise WaggleError(f"an encrypted file may hold at most {MAX_SIZE >> 30} GiB", "write one file for each project")
