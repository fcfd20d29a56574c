"""An identity, its public key, and the one-line text form of each."""

import base64
import hashlib
import os

import msgspec

from abhi.crypto import primitives
from abhi.crypto.objects import derive_key
from abhi.crypto.primitives import KEY_SIZE
from abhi.errors import WaggleError

PUBLIC_PREFIX = "waggle1"
SECRET_PREFIX = "waggle-secret-key-1"
PUBLIC_SIZE = 2 * KEY_SIZE
_CHECKSUM_SIZE = 6  # with it a public key fills its base32 digits exactly


class PublicKey(msgspec.Struct, frozen=True, order=True):
    """What others need to check an identity's signatures and to encrypt to it. `str` gives its text."""

    signing: bytes
    encryption: bytes

    @classmethod
    def from_bytes(cls, raw: bytes) -> "PublicKey":
        return cls(raw[:KEY_SIZE], raw[KEY_SIZE:])

    def __bytes__(self) -> bytes:
        return self.signing + self.encryption

    def __str__(self) -> str:
        return _to_text(PUBLIC_PREFIX, bytes(self))


class Identity(msgspec.Struct, frozen=True):
    """One secret seed, from which an Ed25519 key and an X25519 key are derived."""

    seed: bytes

    @property
    def signing_secret(self) -> bytes:
        return derive_key(self.seed, "ed25519")

    @property
    def encryption_secret(self) -> bytes:
        return derive_key(self.seed, "x25519")

    @property
    def public(self) -> PublicKey:
        signing = primitives.ed25519_public(self.signing_secret)
        return PublicKey(signing, primitives.x25519_public(self.encryption_secret))

    def secret_text(self) -> str:
        return _to_text(SECRET_PREFIX, self.seed).upper()

    def __repr__(self) -> str:
        return f"Identity({self.public})"


def new_identity() -> Identity:
    return Identity(os.urandom(KEY_SIZE))


def fingerprint(signing_key: bytes) -> str:
    """A short name for people to compare. Signatures of schema 2, which carry no X25519 key, have one too."""
    return hashlib.sha256(signing_key).hexdigest()[:32]


def parse_public_key(text: str) -> PublicKey:
    if SECRET_PREFIX in text.lower():
        raise WaggleError("this is a secret key, not a public key", "`waggle key export` prints the public key")
    return PublicKey.from_bytes(_from_text(PUBLIC_PREFIX, text, PUBLIC_SIZE, "public key"))


def parse_identity(text: str) -> Identity:
    if text.strip().lower().startswith(PUBLIC_PREFIX):
        raise WaggleError("this is a public key, not a secret key", "`waggle key trust` takes a public key")
    return Identity(_from_text(SECRET_PREFIX, text, KEY_SIZE, "secret key"))


def _to_text(prefix: str, raw: bytes) -> str:
    checksum = hashlib.sha256(prefix.encode() + raw).digest()[:_CHECKSUM_SIZE]
    return prefix + base64.b32encode(raw + checksum).decode().rstrip("=").lower()


def _from_text(prefix: str, text: str, size: int, what: str) -> bytes:
    """Decode a key's text form. No error quotes the text, which may be a secret pasted in the wrong place."""
    text = "".join(text.split()).lower()  # mail and chat wrap long lines
    if not text.startswith(prefix):
        raise WaggleError(f"not a {what}: it does not start with {prefix}", "`waggle key export` prints keys")
    digits = text.removeprefix(prefix)
    try:
        raw = base64.b32decode(digits + "=" * (-len(digits) % 8), casefold=True)[:size]
    except ValueError:
        raw = b""
    if len(raw) != size or _to_text(prefix, raw) != text:
        raise WaggleError(f"the {what} is cut or mistyped: its checksum does not match", "copy the whole key again")
    return raw
