"""Checking a file before its records are taken in: its bytes, its signature, and who made that."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from abhi import background
from abhi.crypto.keys import Keys
from abhi.errors import DamagedError, WaggleError
from abhi.file.source import Source

if TYPE_CHECKING:
    from abhi.crypto.verdict import Verdict


class UntrustedError(WaggleError):
    """The file is whole, but no trusted key signed it."""


def signer_of(source: Source, keys: Keys) -> "Verdict | None":
    """Verify the signature that is there, and insist on one if the keys say so."""
    try:
        verdict = source.signer()
    except DamagedError as error:
        raise DamagedError(str(error) if source.name in str(error) else f"{source.name}: {error}", error.hint) from None
    if source.is_local:
        return None
    if verdict is None and (keys.require_signature or keys.expect_signature):
        raise UntrustedError(f"{source.name} is not signed", "ask its writer for `waggle commit --sign`")
    if verdict and keys.require_signature and not verdict.trusted:
        raise UntrustedError(
            f"{source.name} is signed by a key that is not trusted: {verdict.fingerprint}",
            "get the key from its owner, and add it with `waggle key trust` or to the --trusted-keys file",
        )
    return verdict


@contextmanager
def verifying(keys: Keys, *sources: Source | None) -> Iterator[Callable[[], object]]:
    """Verify the sources on another thread while the block runs.

    Yields a function that waits for the result. The end of the block waits for it too.
    """
    present = [source for source in sources if source]
    for source in present:
        signer_of(source, keys)

    def verify() -> None:
        for source in present:
            source.verify()

    verified = background.start(verify)
    try:
        yield verified
    finally:
        verified()  # damage explains any other failure, and a file must not close under the thread
