"""What the verbs ask of a remote of any kind. Merging, views and the secret scan are written once, above this."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, Protocol

from msgspec import Struct

from abhi.errors import WaggleError
from abhi.file.source import Source
from abhi.snapshot.snapshot import Snapshot

if TYPE_CHECKING:
    from abhi.crypto.identity import PublicKey

Progress = Callable[[Literal["Receiving", "Sending"], int, int], None]  # chunks done, and in all


class Traffic(Struct):
    """Bytes moved."""

    sent: int = 0
    received: int = 0


class Fetched(Struct, frozen=True):
    snapshot: Snapshot  # all that the remote holds; reading it waits for no network
    pending: int = 0  # pushes that have not wholly arrived, and are left out
    untidy: bool = False  # a push would join its heads or fill its gaps, even with nothing new
    source: Source | None = None  # if it is a file, which may be signed
    projects: tuple[str, ...] = ()  # if it takes only some from this machine


class Swept(Struct, frozen=True):
    removed_files: int
    removed_bytes: int
    kept_files: int  # that no complete head accounts for


class RemoteChangedError(WaggleError):
    """Another machine changed the remote while we used it. Fetching again is the cure."""


class Link(Protocol):
    """An open remote."""

    traffic: Traffic

    def check(self) -> None:
        """Raise WaggleError unless the remote is there and this machine's key fits. It moves no records."""

    def fetch(self) -> Fetched: ...

    def publish(self, snapshot: Snapshot, *, complete: bool) -> None:
        """Put `snapshot`, which contains what the last `fetch` gave, in the place of that and of nothing else.

        `complete` is False if this machine kept back records of the remote's view.
        """

    def admit(self, recipients: "Sequence[PublicKey]") -> None:
        """Let the owners of these keys join."""


def not_there(url: str) -> WaggleError:
    return WaggleError(
        f"there is no remote at {url}",
        "check that its drive is mounted and its files have arrived; `waggle remote init` makes a new one",
    )


def already_there(url: str) -> WaggleError:
    return WaggleError(f"{url} is in use already", "join it with `waggle clone`, or choose another place")
