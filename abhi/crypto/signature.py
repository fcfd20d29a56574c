"""Ed25519 signatures over bytes, and the verdict on who made one."""

from collections.abc import Iterable

import msgspec

from abhi.crypto import primitives
from abhi.crypto.identity import Identity, PublicKey, fingerprint, parse_public_key
from abhi.crypto.trust import NamedKey
from abhi.crypto.verdict import Verdict
from abhi.errors import DamagedError, WaggleError

MAX_DOCUMENT_SIZE = 4096


class _Document(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    algorithm: str
    key: str
    signature: bytes


def sign(identity: Identity, data: bytes) -> bytes:
    """Return the signature of `data` as a small JSON document, the same for the same input."""
    public = identity.public
    signature = primitives.ed25519_sign(identity.signing_secret, _message(public, data))
    return msgspec.json.encode(_Document("ed25519", str(public), signature))


def verify(document: bytes, data: bytes, trusted: Iterable[NamedKey]) -> Verdict:
    """Raise DamagedError unless the document is a valid signature of `data`."""
    if len(document) > MAX_DOCUMENT_SIZE:
        raise DamagedError(f"the signature is larger than {MAX_DOCUMENT_SIZE} bytes")
    try:
        parsed = msgspec.json.decode(document, type=_Document)
        signer = parse_public_key(parsed.key)
    except (msgspec.DecodeError, UnicodeDecodeError, WaggleError):
        raise DamagedError("the signature is malformed") from None
    if parsed.algorithm != "ed25519":
        raise DamagedError("the signature is not of the Ed25519 kind")
    return judge(signer.signing, parsed.signature, [_message(signer, data)], trusted, str(signer))


def judge(
    signing_key: bytes, signature: bytes, messages: Iterable[bytes], trusted: Iterable[NamedKey], key_text: str = ""
) -> Verdict:
    """Verify a raw signature of one of the messages, and say whether its signer is trusted."""
    if not any(primitives.ed25519_verifies(signing_key, signature, message) for message in messages):
        raise DamagedError("the signature does not match: the file changed after it was signed")
    for entry in trusted:
        if entry.key.signing == signing_key:
            return Verdict(fingerprint(signing_key), str(entry.key), trusted=True, name=entry.name)
    return Verdict(fingerprint(signing_key), key_text, trusted=False)


def _message(signer: PublicKey, data: bytes) -> bytes:
    return b"".join([b"waggle signature v1\0manifest\0", bytes(signer), data])
