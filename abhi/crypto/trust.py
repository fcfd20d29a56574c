"""Text files of keys: the list of trusted keys, and the file that holds one identity."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from abhi.crypto.identity import Identity, PublicKey, parse_identity, parse_public_key
from abhi.errors import WaggleError

MAX_KEY_FILE_SIZE = 1 << 20


class NamedKey(msgspec.Struct, frozen=True):
    """A public key, and what this machine calls its owner. The name may be empty."""

    key: PublicKey
    name: str = ""


def parse_trusted_keys(data: bytes, origin: str) -> list[NamedKey]:
    """One key a line, then an optional name. A bad line is an error, so that no key is dropped unnoticed."""
    keys = []
    for number, line in _lines(data, origin):
        text, *name = line.split()
        with _at(origin, number):
            keys.append(NamedKey(parse_public_key(text), " ".join(name)))
    return keys


def format_trusted_keys(keys: Iterable[NamedKey]) -> str:
    return "".join(f"{entry.key} {entry.name}".rstrip() + "\n" for entry in keys)


def read_trusted_keys(path: Path) -> list[NamedKey]:
    return parse_trusted_keys(_read(path), str(path))


def parse_identity_file(data: bytes, origin: str) -> Identity:
    lines = _lines(data, origin)
    if len(lines) != 1:
        raise WaggleError(f"{origin} should hold one secret key, and has {len(lines)} lines that are not comments")
    number, line = lines[0]
    with _at(origin, number):
        return parse_identity(line)


def format_identity_file(identity: Identity) -> str:
    return f"# Keep this file secret. Its public key is\n# {identity.public}\n{identity.secret_text()}\n"


def read_identity_file(path: Path) -> Identity:
    return parse_identity_file(_read(path), str(path))


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(MAX_KEY_FILE_SIZE + 1)
    except OSError as error:
        raise WaggleError(f"cannot read {path}: {error.strerror}", "check the path") from error


def _lines(data: bytes, origin: str) -> list[tuple[int, str]]:
    """The numbered lines that hold more than a comment."""
    if len(data) > MAX_KEY_FILE_SIZE:
        raise WaggleError(f"{origin} is too large for a file of keys: the limit is {MAX_KEY_FILE_SIZE} bytes")
    try:
        lines = [line.decode("utf-8-sig").partition("#")[0].strip() for line in data.splitlines()]
    except UnicodeDecodeError:
        raise WaggleError(f"{origin} is not UTF-8 text", "save it as UTF-8") from None
    return [(number, line) for number, line in enumerate(lines, 1) if line]


@contextmanager
def _at(origin: str, number: int) -> Iterator[None]:
    try:
        yield
    except WaggleError as error:
        raise WaggleError(f"{origin}, line {number}: {error}", error.hint) from None
