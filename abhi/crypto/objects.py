"""Small objects under a key that the caller already holds, such as the chunks and heads of a remote."""

import hmac

from abhi.crypto import primitives
from abhi.errors import DamagedError

OVERHEAD = 72  # salt, key commitment and one tag, for an object under 16 KiB
_CONTEXT = b"waggle object v1\0"


def derive_key(key: bytes, purpose: str) -> bytes:
    """A key that serves one purpose and says nothing of `key`."""
    return hmac.digest(key, b"waggle key v1\0" + purpose.encode(), "sha256")


def keyed_name(key: bytes, data: bytes) -> str:
    """A name that is equal for equal data, and that nobody without the key can test a guess against."""
    return hmac.digest(derive_key(key, "names"), data, "sha256").hex()


def seal_object(key: bytes, plaintext: bytes, name: str) -> bytes:
    """Encrypt with a fresh salt. The result opens under this name only, so objects cannot be swapped."""
    encryptor = primitives.stream_encryptor(key, _CONTEXT + name.encode())
    return encryptor.update(plaintext) + encryptor.finalize()


def open_object(key: bytes, sealed: bytes, name: str) -> bytes:
    try:
        return b"".join(primitives.decrypt_stream(key, _CONTEXT + name.encode(), [sealed]))
    except primitives.NotAuthenticError:
        raise DamagedError(f"the encrypted object {name!r} is cut, altered or under another key") from None
