"""Opening a remote of any kind, and trying again when another machine changed it meanwhile."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from abhi.crypto.keys import Keys
from abhi.remote.link import EncryptedLink, Link, Progress, RemoteChangedError
from abhi.remote.registry import Remote
from abhi.store.protocol import Store

T = TypeVar("T")
_ATTEMPTS = 32


@contextmanager
def connected(
    store: Store, keys: Keys, remote: Remote, progress: Progress | None = None, *, dry_run: bool = False
) -> Iterator[Link]:
    if remote.kind == "server":
        from abhi.remote.server import ServerLink

        yield ServerLink(store, remote, progress or unwatched, dry_run=dry_run)
    else:
        with connected_by_key(store, keys, remote, progress, dry_run=dry_run) as link:
            yield link


@contextmanager
def connected_by_key(
    store: Store, keys: Keys, remote: Remote, progress: Progress | None = None, *, dry_run: bool = False
) -> Iterator[EncryptedLink]:
    """Open a file, folder or bucket."""
    if remote.kind == "file":
        from abhi.remote.single_file import FileLink, turn_at

        with turn_at(Path(remote.url)):
            yield FileLink(store, keys, remote, dry_run=dry_run)
    else:
        from abhi.remote.folder_link import FolderLink

        yield FolderLink(store, keys, remote, progress or unwatched, dry_run=dry_run)


def retrying(action: Callable[[], T]) -> T:
    for _ in range(_ATTEMPTS):
        with suppress(RemoteChangedError):
            return action()
    return action()


def unwatched(*_: object) -> None:
    """The progress of a transfer that nobody watches."""
