"""Carrying purges, private marks and sharing limits over to a restored backup, so that a restore leaks nothing."""

from contextlib import closing
from pathlib import Path

from abhi.errors import DamagedError
from abhi.history import admission
from abhi.remote import registry
from abhi.store.database import Database
from abhi.store.protocol import Store
from abhi.store.setting_keys import copy_settings
from abhi.store.sqlite import SqliteStore
from abhi.verbs.protect.purge import repeat_purges
from abhi.workspace.workspace import Workspace


def carry_over_marks(previous: Path, restored: Workspace) -> int | None:
    """Return how many records were purged again, or None if the previous database is too damaged to tell."""
    store = restored.store
    try:
        with closing(Database(previous, read_only=True)) as db:
            newer = SqliteStore(db)
            with store.writing():
                copy_settings(newer, store, lambda rules: rules.outlives_restore)
                _keep_remotes_current(store, newer)
                admission.inherit_private_marks(store, newer, restored.author)
            return repeat_purges(restored, newer)
    except DamagedError:
        return None


def _keep_remotes_current(store: Store, newer: Store) -> None:
    """A remote keeps its present key and view. The backup's view may be wider, and a former reader has its key."""
    current = registry.all_remotes(newer)
    for name, earlier in registry.all_remotes(store).items():
        if (remote := current.get(name)) and remote.url == earlier.url and remote.id not in earlier.earlier_ids:
            registry.remove(store, earlier)
            registry.add(store, remote, registry.key_of(newer, remote))
