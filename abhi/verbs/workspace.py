"""Where a verb runs: whose memory, and in which database."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from abhi.crypto.keys import Keys
from abhi.model.kinds import DEFAULT_TENANT

if TYPE_CHECKING:
    from abhi.store.protocol import Store

DEFAULT_DB = "~/.waggle/memory.db"


class Workspace:
    """The first argument of every verb. The database opens on first use, so verbs on files alone create none.

    Use one workspace from one thread at a time. Any number of workspaces and processes may share a database.
    """

    def __init__(
        self,
        db: str | os.PathLike[str] = DEFAULT_DB,
        *,
        author: str = "",
        tenant: str = DEFAULT_TENANT,
        keys: Keys | None = None,
    ) -> None:
        self.db = Path(db).expanduser()
        self.tenant = tenant
        self.keys = keys or Keys()
        self._author = author
        self._store: Store | None = None

    @cached_property
    def author(self) -> str:
        """The name on this workspace's edits and commits. It travels in files."""
        if self._author:
            return self._author
        import getpass
        import socket

        try:
            return f"{getpass.getuser()}@{socket.gethostname()}"
        except (KeyError, OSError):  # a container's user may have no name
            return socket.gethostname()

    @property
    def store(self) -> "Store":
        if self._store is None:
            from abhi.verbs.opening import open_store

            self._store = open_store(self.db, self.tenant, self.author)
        return self._store

    @property
    def has_store(self) -> bool:
        return self._store is not None or self.db.exists()

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
            self._store = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
