"""What the verbs ask of a remote of any kind. Merging, views and the secret scan are written once, above this."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

from msgspec import Struct

from abhi.errors import WaggleError
from abhi.file.source import Source
from abhi.snapshot.snapshot import Snapshot

if TYPE_CHECKING:
    from abhi.crypto.audience import Audience
    from abhi.crypto.identity import PublicKey
    from abhi.sharing.clearance import Cleared

Progress = Callable[[Literal["Receiving", "Sending"], int, int], None]  # chunks done, and in all


class Traffic(Struct):
    """Bytes moved."""

    sent: int = 0
    received: int = 0


class FetchResult(Struct, frozen=True):
    """What a remote holds, as of one fetch."""

    snapshot: Snapshot  # all that the remote holds; reading it waits for no network
    pending: int = 0  # pushes that have not wholly arrived, and are left out
    untidy: bool = False  # it has several heads or missing objects, which a push would repair
    source: Source | None = None  # if it is a file, which may be signed
    projects: tuple[str, ...] = ()  # if it takes only some from this machine
    readers: "frozenset[PublicKey]" = frozenset()  # the public keys that open it


class PruneResult(Struct, frozen=True):
    removed_files: int
    removed_bytes: int
    kept_files: int  # files that no complete head accounts for


class RemoteChangedError(WaggleError):
    """Another machine changed the remote while we used it. Fetching again is the cure."""


class WrongKeyError(WaggleError):
    """A remote's key is not the one that the user asked for."""


class RemoteConnection(Protocol):
    """An open remote."""

    traffic: Traffic

    def check(self) -> None:
        """Raise WaggleError unless the remote is there and this machine's key fits. It moves no records."""

    def fetch(self) -> FetchResult: ...

    def publish(self, cleared: "Cleared[Any]") -> None:
        """Replace what the last `fetch` returned, and nothing else, with these records, which include it."""


class EncryptedConnection(RemoteConnection, Protocol):
    """An open remote that has a key of its own, and not a server's API keys."""

    def audiences(self, *, overrule: bool = False) -> "list[Audience]":
        """Return who was given the current key. With `overrule`, competing keys are ignored from here on."""

    def drop_old_text(self) -> None:
        """Remove the text that was replaced, deleted or purged, and send nothing. No push may be pending."""

    def admit(self, recipients: "Sequence[PublicKey]") -> None:
        """Let the owners of these keys join."""

    def rekey(self, audience: "Audience", *, force: bool) -> None:
        """Replace the key that `audiences` saw. With `force`, leave behind pushes that are damaged or incomplete."""


def fingerprint_of(key: bytes) -> str:
    """Return a short name for a remote's key, which reveals nothing of it."""
    from abhi.crypto.objects import derive_key

    return derive_key(key, "fingerprint").hex()[:24]


def check_fingerprint(url: str, key: bytes, expected: str) -> None:
    if expected and not (key and fingerprint_of(key) == expected.strip().lower()):
        raise WrongKeyError(
            f"the key of {url} does not have that fingerprint",
            "compare it with `waggle remote readers` on a machine that syncs; if it is right, do not join",
        )


def unverified_key(url: str, name: str, *, overrule: bool) -> WaggleError:
    """Return the error for a key that cannot be verified. `overrule`: this machine's own key still works there."""
    accept = f"`waggle clone {url} --name {name} --fingerprint FINGERPRINT`"
    return WaggleError(
        f"{url} has a key that this machine cannot verify, so nothing was exchanged",
        f"if a reader whom you trust ran `remote rekey`, get the fingerprint from them and run {accept}; "
        + (
            "if two ran it at once, or nobody did, one reader runs `waggle remote rekey --overrule`"
            if overrule
            else "if an older copy has come back, restore the newer one, or make a new remote"
        ),
    )


def not_there(url: str) -> WaggleError:
    return WaggleError(
        f"there is no remote at {url}",
        "check that its drive is mounted and its files have arrived; `waggle remote init` makes a new one",
    )


def already_there(url: str) -> WaggleError:
    return WaggleError(f"{url} is in use already", "join it with `waggle clone`, or choose another place")


T = TypeVar("T")
_ATTEMPTS = 32


def retrying(action: Callable[[], T]) -> T:
    """Run the action, and again while another machine changes the remote under it."""
    for _ in range(_ATTEMPTS):
        with suppress(RemoteChangedError):
            return action()
    return action()


Span = tuple[int, int]  # start and length
