"""migrate-sqlite: copying a memory into a tenant, with its history, and verifying the copy."""

from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from abhi.batches import batched
from abhi.errors import NotFoundError, WaggleError
from abhi.history import commits, ignored_turns
from abhi.model.kinds import DEFAULT_TENANT, NODES, TURNS
from abhi.snapshot.changes import Change, Changes
from abhi.snapshot.summary import View
from abhi.store.database import Database
from abhi.store.project_records import projects_in
from abhi.store.protocol import Store
from abhi.store.rows import TABLES
from abhi.store.setting_keys import copy_settings
from abhi.store.sql import SqlStore
from abhi.verbs.read.fsck import fsck
from abhi.views import ignore
from abhi.views.private import Private
from abhi.views.restrict import restrict
from abhi.workspace.workspace import Workspace

_ROWS_AT_ONCE = 2000
# The tables that hold nothing of an engine's own. The graph's rows are made anew from its lines.
_COPIED = {
    "pending": "kind, id, old",
    "vector": "model, key, data",
    "vector_model": "name, dim",
    "object": "digest, frame",
    "revision": "id, body",
}
_SYNC_INSTEAD = "send the rest with `waggle clone --for me` and `waggle sync`, which leave them out"


class Moved(Struct, frozen=True):
    tenant_id: str
    content_hash: str  # the same on both sides
    nodes: int
    transcripts: int
    commits: int


def move_in(target: Workspace, path: Path) -> Moved:
    """Copy the memory at `path` into the workspace's tenant, which must be empty. The file is not changed.

    The tenant is checked as `fsck` checks it before the one transaction commits. The journal of operations for `undo`
    is not copied.
    """
    if not path.is_file():
        raise NotFoundError(f"there is no database at {path}")
    with TemporaryDirectory() as scratch:  # opening a database brings it up to date, so a copy is opened
        copy = Path(scratch, "memory.db")
        with closing(Database(path, read_only=True)) as original:
            original.copy_to(str(copy))
            tenant = _tenant_in(original, target.tenant)
        with Workspace(copy, tenant=tenant, author=target.author) as source:
            return _move(source, target, path)


def _tenant_in(db: Database, wanted: str) -> str:
    """Return the tenant to copy. A database of waggle-mcp 0.0.1 may hold several."""
    if "schema_migrations" not in db.tables():
        return DEFAULT_TENANT
    from abhi.store import legacy_db

    return legacy_db.chosen_tenant(db, wanted)


def _has_ignored_records(store: Store, path: Path) -> bool:
    """Whether the rules that apply to a sync of this memory ignore any record."""
    rule_files = ignore.files_in([path.parent, Path(), *ignored_turns.rule_folders(store, "remote")])
    rules = ignore.load(rule_files, partial(projects_in, store))
    return bool(rules and restrict(commits.working(store), View(), Private(), rules).findings.ignored)


def _move(source: Workspace, target: Workspace, path: Path) -> Moved:
    old, new = source.store, target.store
    assert isinstance(old, SqlStore) and isinstance(new, SqlStore)
    if old.graph.was_ever_private():
        raise WaggleError(
            f"{path} has held private memories, which its history would carry to the server",
            _SYNC_INSTEAD,
        )
    if _has_ignored_records(old, path):
        raise WaggleError(f"{path} holds records that .abhiignore keeps back", _SYNC_INSTEAD)
    expected = commits.working(old).content_hash
    with new.writing():
        if new.objects.commit_ids() or new.graph.has_pending():
            raise WaggleError(
                f"the tenant {target.tenant} holds a memory already", "choose a new tenant, or merge with `waggle pull`"
            )
        for kind, table in TABLES.items():
            for rows in batched(
                old.db.each(f"SELECT id, line FROM {table} WHERE line IS NOT NULL ORDER BY seq"), _ROWS_AT_ONCE
            ):
                added: Changes = {kind: {id: Change(None, line) for id, line in rows}}
                new.graph.write(added, committed=True)
        for table, columns in _COPIED.items():
            for rows in batched(old.db.each(f"SELECT {columns} FROM {table}"), _ROWS_AT_ONCE):
                new.db.run_many(f"INSERT INTO {table} ({columns}) VALUES ({', '.join('?' * len(rows[0]))})", rows)
        copy_settings(old, new, lambda rules: rules.goes_to_server)
        arrived = fsck(target)
        if not arrived.valid or arrived.content_hash != expected:
            cause = arrived.errors[0] if arrived.errors else "its content hash differs"
            raise WaggleError(
                f"the copy failed its check, so nothing was moved: {cause}", f"run `waggle fsck --db {path}`"
            )
        counts = new.graph.count(NODES), new.graph.count(TURNS), len(new.objects.commit_ids())
    return Moved(target.tenant, expected, *counts)
