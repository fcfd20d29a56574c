"""Opening a remote of any kind."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from abhi.crypto.keys import Keys
from abhi.remote.protocol import EncryptedConnection, Progress, RemoteConnection
from abhi.remote.registry import Remote
from abhi.store.protocol import Store


@contextmanager
def connected(
    store: Store, keys: Keys, remote: Remote, progress: Progress | None = None, *, dry_run: bool = False
) -> Iterator[RemoteConnection]:
    """Open a connection to a remote of any kind for the length of the block."""
    if remote.kind == "server":
        from abhi.remote.server_remote import ServerRemote

        yield ServerRemote(store, remote, progress or no_progress, dry_run=dry_run)
    else:
        with connected_by_key(store, keys, remote, progress, dry_run=dry_run) as connection:
            yield connection


@contextmanager
def connected_by_key(
    store: Store, keys: Keys, remote: Remote, progress: Progress | None = None, *, dry_run: bool = False
) -> Iterator[EncryptedConnection]:
    """Open a file, folder or bucket."""
    if remote.kind == "file":
        from abhi.remote.file_remote import FileRemote, locking

        with locking(Path(remote.url)):
            yield FileRemote(store, keys, remote, dry_run=dry_run)
    else:
        from abhi.remote.folder_remote import FolderRemote

        yield FolderRemote(store, keys, remote, progress or no_progress, dry_run=dry_run)


def no_progress(*_: object) -> None:
    """A progress callback that does nothing."""
