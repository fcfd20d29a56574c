"""Canonical JSON, in which equal values have equal bytes, and the digests and ids made from it."""

import hashlib
import math
import os
from typing import Any

import msgspec

from abhi import limits
from abhi.errors import WaggleError

_encoder = msgspec.json.Encoder(order="deterministic")  # sorts dict keys, keeps a Struct's field order
encode = _encoder.encode
encode_lines = _encoder.encode_lines
decode = msgspec.json.Decoder().decode

# What decoding untrusted bytes can raise.
MALFORMED = (msgspec.DecodeError, UnicodeError, RecursionError)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def fingerprint(*parts: Any) -> str:
    """A 96-bit name for a value, the same on every machine."""
    return digest(encode(parts))[:24]


def derived_id(*parts: Any) -> str:
    """A record id that every machine derives alike, shaped as a UUID (version 8)."""
    return _as_uuid(digest(encode(parts)), version=8)


def random_id() -> str:
    return _as_uuid(os.urandom(16).hex(), version=4)


def _as_uuid(digits: str, version: int) -> str:
    return f"{digits[:8]}-{digits[8:12]}-{version}{digits[13:16]}-8{digits[17:20]}-{digits[20:32]}"


def check_value(value: Any, depth: int = 0) -> None:
    """Refuse what would not come back from JSON as it went in."""
    if depth > limits.NESTING:
        raise WaggleError(f"a value is nested more than {limits.NESTING} levels deep")
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str):
                raise WaggleError(f"a key must be text, not {type(key).__name__}")
            check_value(item, depth + 1)
    elif isinstance(value, list | tuple):
        for item in value:
            check_value(item, depth + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise WaggleError(f"{value} is not a number that JSON can hold")
    elif not isinstance(value, str | int | float | None):
        raise WaggleError(f"JSON cannot hold a {type(value).__name__}")
