"""The envelope's header: one file key, wrapped once for each reader."""

import os
import struct
from typing import BinaryIO

import msgspec

from abhi.crypto import objects, primitives
from abhi.crypto.identity import PUBLIC_SIZE, Identity, PublicKey
from abhi.crypto.primitives import KEY_SIZE, TAG_SIZE
from abhi.errors import DamagedError, WaggleError

MAGIC = b"WGE\x01"
MAX_RECIPIENTS = 200
MAX_MEMORY_KIB, MAX_PASSES, MAX_LANES = 256 * 1024, 10, 16

_MEMORY_KIB, _PASSES, _LANES = 64 * 1024, 3, 4  # the second recommendation of RFC 9106
_SALT_SIZE = 16
_PASSPHRASE_SLOT = struct.Struct(f">IBB{_SALT_SIZE}s{KEY_SIZE + TAG_SIZE}s")
_NONCE = bytes(12)  # each salt gives a key that encrypts once
_RECIPIENT_SLOT_SIZE = 2 * KEY_SIZE + TAG_SIZE
_RECIPIENT_INFO = b"waggle recipient v1"


class Header(msgspec.Struct, frozen=True):
    """The key slots of an envelope.

    `passphrase_slot` is empty if there is none. `roster` lists the recipients, encrypted with the file key.
    """

    passphrase_slot: bytes
    recipient_slots: tuple[bytes, ...]
    roster: bytes

    def __bytes__(self) -> bytes:
        counts = bytes([bool(self.passphrase_slot), len(self.recipient_slots)])
        return b"".join([MAGIC, counts, self.passphrase_slot, *self.recipient_slots, self.roster])


def read_header(source: BinaryIO) -> Header:
    """Parse a header and check its limits. Nothing in it is authenticated yet."""
    magic = read_exactly(source, len(MAGIC))
    if magic[:-1] != MAGIC[:-1]:
        raise WaggleError("not an encrypted Waggle file")
    if magic != MAGIC:
        raise WaggleError(f"the file's encryption is of version {magic[-1]}, which is unknown", "upgrade Waggle")
    passphrases, recipients = read_exactly(source, 2)
    if passphrases > 1 or recipients > MAX_RECIPIENTS or not (passphrases or recipients):
        raise DamagedError(
            f"the file claims {passphrases} passphrase and {recipients} recipient key slots; "
            f"it needs one slot, and may have at most 1 and {MAX_RECIPIENTS}"
        )
    passphrase_slot = read_exactly(source, passphrases * _PASSPHRASE_SLOT.size)
    if passphrase_slot:
        _check_cost(passphrase_slot)
    slots = tuple(read_exactly(source, _RECIPIENT_SLOT_SIZE) for _ in range(recipients))
    return Header(passphrase_slot, slots, read_exactly(source, objects.OVERHEAD + recipients * PUBLIC_SIZE))


def read_exactly(source: BinaryIO, size: int) -> bytes:
    data = source.read(size)
    if len(data) < size:
        raise DamagedError("the encrypted file is cut short in its header")
    return data


def _check_cost(slot: bytes) -> None:
    memory_kib, passes, lanes, _, _ = _PASSPHRASE_SLOT.unpack(slot)
    if not (1 <= passes <= MAX_PASSES and 1 <= lanes <= MAX_LANES and 8 * lanes <= memory_kib <= MAX_MEMORY_KIB):
        raise DamagedError(
            f"the passphrase cost is out of range: {memory_kib} KiB, {passes} passes and {lanes} lanes, "
            f"where the limits are {MAX_MEMORY_KIB}, {MAX_PASSES} and {MAX_LANES}"
        )


def wrap_for_passphrase(file_key: bytes, passphrase: bytes) -> bytes:
    salt = os.urandom(_SALT_SIZE)
    key = primitives.argon2id(passphrase, salt, _MEMORY_KIB, _PASSES, _LANES)
    return _PASSPHRASE_SLOT.pack(_MEMORY_KIB, _PASSES, _LANES, salt, primitives.gcm_encrypt(key, _NONCE, file_key))


def unwrap_with_passphrase(header: Header, passphrase: bytes) -> bytes | None:
    memory_kib, passes, lanes, salt, wrapped = _PASSPHRASE_SLOT.unpack(header.passphrase_slot)
    return primitives.gcm_decrypt(primitives.argon2id(passphrase, salt, memory_kib, passes, lanes), _NONCE, wrapped)


def unwrap_with_identities(header: Header, identities: tuple[Identity, ...]) -> bytes | None:
    """Return the file key if an identity opens a slot. Slots do not name their recipient, so each is tried."""
    for identity in identities:
        secret = identity.encryption_secret
        for slot in header.recipient_slots:
            if file_key := primitives.hpke_decrypt(secret, _RECIPIENT_INFO, slot):
                return file_key
    return None


def build_header(file_key: bytes, passphrase_slot: bytes, recipients: frozenset[PublicKey]) -> Header:
    if len(recipients) > MAX_RECIPIENTS:
        raise WaggleError(f"{len(recipients)} recipients exceed the limit of {MAX_RECIPIENTS}", "use a passphrase")
    ordered = sorted(recipients)
    slots = tuple(_wrap_for_recipient(file_key, recipient) for recipient in ordered)
    return Header(passphrase_slot, slots, objects.seal_object(file_key, b"".join(map(bytes, ordered)), "roster"))


def _wrap_for_recipient(file_key: bytes, recipient: PublicKey) -> bytes:
    try:
        return primitives.hpke_encrypt(recipient.encryption, _RECIPIENT_INFO, file_key)
    except ValueError:
        raise WaggleError(f"cannot encrypt to {recipient}: not a usable key", "ask its owner for another") from None


def read_roster(header: Header, file_key: bytes) -> frozenset[PublicKey]:
    """Decrypt the list of recipients. Raise DamagedError if the key is wrong."""
    keys = objects.open_object(file_key, header.roster, "roster")
    return frozenset(PublicKey.from_bytes(keys[at : at + PUBLIC_SIZE]) for at in range(0, len(keys), PUBLIC_SIZE))
