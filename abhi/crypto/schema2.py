"""The encrypted members and the signatures of schema 2, as waggle-mcp 0.0.1 reads and writes them."""

import base64
import os
import unicodedata
from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec

from abhi.crypto import primitives
from abhi.crypto.credentials import LockedError, passphrase_bytes
from abhi.crypto.identity import Identity
from abhi.crypto.signature import judge
from abhi.crypto.trust import NamedKey
from abhi.crypto.verdict import Verdict
from abhi.errors import DamagedError

SIGNATURE_MEMBER = "signatures/content.ed25519"
PUBLIC_KEY_MEMBER = "signatures/public_key.pem"
ITERATIONS = 600_000  # waggle-mcp 0.0.1 uses this count whatever a file says
MAX_ITERATIONS = 5_000_000
_SALT_SIZE, _NONCE_SIZE = 16, 12


class _Member(msgspec.Struct, frozen=True):
    """msgspec reads and writes bytes as base64. The fields are in canonical order."""

    algorithm: Literal["aes-256-gcm"]
    ciphertext_b64: bytes
    iterations: Annotated[int, msgspec.Meta(ge=1, le=MAX_ITERATIONS)]
    kdf: Literal["pbkdf2-hmac-sha256"]
    nonce_b64: Annotated[bytes, msgspec.Meta(min_length=_NONCE_SIZE, max_length=_NONCE_SIZE)]
    salt_b64: Annotated[bytes, msgspec.Meta(min_length=_SALT_SIZE, max_length=_SALT_SIZE)]


def encrypt_member(plaintext: bytes, passphrase: str) -> tuple[bytes, dict[str, str | int]]:
    """The member to store, and the value of `members[name].encryption` in the manifest."""
    salt, nonce = os.urandom(_SALT_SIZE), os.urandom(_NONCE_SIZE)
    key = primitives.pbkdf2(_spellings(passphrase)[0], salt, ITERATIONS)
    ciphertext = primitives.gcm_encrypt(key, nonce, plaintext)
    member = _Member("aes-256-gcm", ciphertext, ITERATIONS, "pbkdf2-hmac-sha256", nonce, salt)
    parameters: dict[str, str | int] = {
        "algorithm": member.algorithm,
        "iterations": member.iterations,
        "kdf": member.kdf,
        "nonce_b64": base64.b64encode(nonce).decode(),
        "salt_b64": base64.b64encode(salt).decode(),
    }
    return msgspec.json.encode(member), parameters


def decrypt_member(stored: bytes, passphrase: str) -> bytes:
    """Decrypt a member. The cipher does not bind it to its name, so check the result against the manifest's digest."""
    try:
        member = msgspec.json.decode(stored, type=_Member)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DamagedError(f"an encrypted member is malformed: {error}") from None
    for spelling in _spellings(passphrase):
        key = primitives.pbkdf2(spelling, member.salt_b64, member.iterations)
        plaintext = primitives.gcm_decrypt(key, member.nonce_b64, member.ciphertext_b64)
        if plaintext is not None:
            return plaintext
    raise LockedError("the passphrase is wrong, or the file is damaged", "check the passphrase and try again")


def _spellings(passphrase: str) -> list[bytes]:
    """Return the byte forms to try: as typed, since schema 2 does not normalise, then with accents in NFC and NFD."""
    composed = passphrase_bytes(passphrase)
    return list(dict.fromkeys([passphrase.encode(), composed, unicodedata.normalize("NFD", passphrase).encode()]))


def sign(identity: Identity, content_hash: str) -> dict[str, bytes]:
    """The two signature members, by name and in container order."""
    return {
        SIGNATURE_MEMBER: primitives.ed25519_sign(identity.signing_secret, content_hash.encode()),
        PUBLIC_KEY_MEMBER: primitives.ed25519_to_pem(identity.public.signing),
    }


def verify(signature: bytes, public_key_pem: bytes, hashes: Iterable[str], trusted: Iterable[NamedKey]) -> Verdict:
    """Raise DamagedError unless the signature is over one of `hashes`.

    Pass the content hash and the hash with the manifest's `members` set to `{}`, which is the one that
    waggle-mcp 0.0.1 signs. Compute both from the data: a hash that the manifest states proves nothing.
    """
    signing_key = primitives.ed25519_from_pem(public_key_pem)
    if signing_key is None:
        raise DamagedError(f"{PUBLIC_KEY_MEMBER} is not an Ed25519 public key")
    return judge(signing_key, signature, (digest.encode() for digest in hashes), trusted)
