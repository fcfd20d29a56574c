"""Opening a file as an in-memory workspace, so that every verb that reads can work on it."""

import os
from functools import cached_property

from abhi.snapshot.snapshot import Snapshot
from abhi.store.in_memory import open_in_memory
from abhi.store.protocol import Store
from abhi.workspace.merge_in import MergeRequest, merge_in
from abhi.workspace.sources import Ref, opened
from abhi.workspace.verify import verifying
from abhi.workspace.workspace import Workspace


class _InMemoryWorkspace(Workspace):
    """A workspace whose database is in memory. `db` only names it."""

    def __init__(self, name: str, like: Workspace) -> None:
        super().__init__(name, author=like.author, tenant=like.tenant, keys=like.keys, recalling=like.recalling)
        self.model = like.model

    @cached_property
    def store(self) -> Store:
        self._store = open_in_memory(self.db.name)
        return self._store

    def for_another_thread(self) -> Workspace:
        return _InMemoryWorkspace(self.db.name, self)


def open_for_viewing(workspace: Workspace, source: Ref) -> Workspace:
    """Return a workspace that holds a file or commit. Nothing is written to disk, or to the user's own memory."""
    with opened(workspace, vectors=True) as sources:
        found = sources.open(source)
        author, message = (found.commit.author, found.commit.message) if found.commit else ("", found.name)
        with verifying(workspace.keys, found, None):
            return open_snapshot(workspace, found.snapshot(), author, message)


def open_snapshot(workspace: Workspace, snapshot: Snapshot, author: str = "", message: str = "") -> Workspace:
    """A workspace in memory that holds the snapshot, as one commit."""
    viewed = _InMemoryWorkspace(f"viewed-{os.urandom(8).hex()}", workspace)
    merge_in(viewed.store, MergeRequest(snapshot, author, message))
    return viewed
