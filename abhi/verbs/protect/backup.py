"""backup and restore_backup: the whole database in one file, and back."""

import os
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from msgspec import Struct

from abhi import atomic, times
from abhi.crypto import envelope
from abhi.errors import DamagedError, NotFoundError, WaggleError
from abhi.git import work_tree_of
from abhi.model.kinds import NODES, TURNS
from abhi.paths import usable_path
from abhi.sharing import known_copies
from abhi.sharing.options import Export
from abhi.sharing.recipients import audience_for
from abhi.store import replacement
from abhi.store.sqlite import SqliteStore
from abhi.verbs.protect import backup_file
from abhi.verbs.protect.restored_marks import carry_over_marks
from abhi.verbs.read.fsck import fsck
from abhi.verbs.start.repair import draft_database
from abhi.views import ignore
from abhi.workspace.open_database import tenant_path
from abhi.workspace.workspace import Workspace

StrPath = str | os.PathLike[str]


class BackedUp(Struct, frozen=True, kw_only=True):
    output_path: str
    encrypted: bool
    node_count: int
    transcript_count: int
    private_count: int  # of those nodes and turns
    commit_count: int


class RestoredBackup(Struct, frozen=True, kw_only=True):
    input_path: str
    created: str  # when the backup was made; empty for a plain database
    node_count: int
    transcript_count: int
    previous_database: str | None  # the copy of the database that it replaced
    purged_again: int | None  # records that were purged here since the backup; None: damage hides that, and marks
    files_written: list[str]  # the ignore rules and the settings file, where this machine had none
    files_kept: list[str]  # this machine's own, where they differ from the backup's


def backup(
    workspace: Workspace,
    to: StrPath,
    *,
    encrypt: bool = False,
    recipients: Sequence[str] = (),
    overwrite: bool = False,
    allow_git: bool = False,
    config: StrPath | None = None,
) -> BackedUp:
    """Write everything in the database to one file: private records, history, branches, marks and remotes' keys.

    The ignore rules beside the database go in too, and so does the settings file `config`. If `to` is a folder,
    the file gets a dated name in it. Other processes may go on writing meanwhile.
    """
    database = _sqlite_path(workspace, "pg_dump")
    if not database.exists():
        raise NotFoundError(f"there is no memory at {database} yet", "name the database with --db")
    encrypted = encrypt or bool(recipients)
    target = _new_file(to, encrypted=encrypted)
    _check_target(target, database, encrypted=encrypted, overwrite=overwrite, allow_git=allow_git)
    audience = audience_for(Export(target, encrypt=encrypt, recipients=recipients), workspace.keys, [])
    store = workspace.store
    assert isinstance(store, SqliteStore)
    with draft_database(database) as draft:
        store.db.run("VACUUM INTO ?", (str(draft),))  # one committed state, without the deleted text of free pages
        with Workspace(draft) as copy:
            if errors := fsck(copy).errors:
                raise DamagedError(f"{database} is damaged: {errors[0]}", "run `waggle doctor --fix` first")
            graph = copy.store.graph
            done = BackedUp(
                output_path=str(target),
                encrypted=encrypted,
                node_count=graph.count(NODES),
                transcript_count=graph.count(TURNS),
                private_count=sum(len(graph.private_lines(kind)) for kind in (NODES, TURNS)),
                commit_count=len(copy.store.objects.commit_ids()),
            )
        known_copies.note(store, target)  # first, so that no backup exists that a purge would not name
        with (
            atomic.replacing(target) as file,
            envelope.sealing(file, audience) if audience else nullcontext(file) as out,
        ):
            backup_file.write(out, {backup_file.DATABASE: draft, **_companions(workspace, config)})
    return done


def restore_backup(workspace: Workspace, source: StrPath, *, config: StrPath | None = None) -> RestoredBackup:
    """Put a backup, or a copy of a database, in the place of this memory. The old database is kept beside it.

    What was purged or made private here since the backup stays so. The backup's ignore rules, and its settings
    file at the path `config`, are written only where there are none.
    """
    database, file = _sqlite_path(workspace, "pg_restore"), usable_path(source)
    if database.exists():
        with suppress(DamagedError):  # damage is what a backup is for, but another program's database is refused
            _ = workspace.store
    workspace.close()
    with draft_database(database) as draft:
        created, others = backup_file.unpack(file, workspace.keys, draft)
        with Workspace(draft, author=workspace.author) as restored:
            store = _checked(restored, file)
            with replacement.replacing(database, store.db, "restore") as previous:
                purged_again = carry_over_marks(previous, restored) if previous else 0
                known_copies.note(store, file)
                counts = store.graph.count(NODES), store.graph.count(TURNS)
    written, kept = [], []
    for name, path in _companions(workspace, config).items():
        if name in others and not path.exists():
            with atomic.replacing(path) as stream:
                stream.write(others[name])
            written.append(str(path))
        elif name in others and path.read_bytes() != others[name]:
            kept.append(str(path))
    return RestoredBackup(
        input_path=str(file),
        created=created,
        node_count=counts[0],
        transcript_count=counts[1],
        previous_database=str(previous) if previous else None,
        purged_again=purged_again,
        files_written=written,
        files_kept=kept,
    )


def _sqlite_path(workspace: Workspace, postgres_tool: str) -> Path:
    if workspace.url:
        raise WaggleError("this memory is in PostgreSQL, which has backups of its own", f"use {postgres_tool}")
    return tenant_path(workspace.db, workspace.tenant)


def _companions(workspace: Workspace, config: StrPath | None) -> dict[str, Path]:
    """The files that go with the database, by their names in a backup."""
    return {ignore.FILE_NAME: workspace.db.parent / ignore.FILE_NAME} | (
        {backup_file.CONFIG: usable_path(config)} if config else {}
    )


def _new_file(to: StrPath, *, encrypted: bool) -> Path:
    target = usable_path(to)
    if target.is_dir() or os.fspath(to).endswith(("/", os.sep)):
        moment = times.now()[:19].replace(":", "")
        return target / f"waggle-backup-{moment}.{'enc' if encrypted else 'zip'}"
    return target


def _check_target(target: Path, database: Path, *, encrypted: bool, overwrite: bool, allow_git: bool) -> None:
    if not (encrypted or allow_git) and work_tree_of(target):
        raise WaggleError(
            f"{target} is inside a git work tree, and a backup holds private text and remotes' keys",
            "choose another folder, or give --encrypt or --allow-git",
        )
    if not target.exists():
        return
    if target.resolve() in (Path(f"{database.resolve()}{suffix}") for suffix in ("", "-wal", "-shm")):
        raise WaggleError(f"{target} is the database itself", "choose another path")
    if not overwrite:
        raise WaggleError(f"{target} exists", "give --overwrite, or name a folder to get a dated file in it")
    if not encrypted and envelope.is_sealed(backup_file.start_of(target)):
        raise WaggleError(f"{target} is encrypted, and this backup would not be", "give --encrypt, or another path")


def _checked(restored: Workspace, file: Path) -> SqliteStore:
    """The unpacked database, migrated and found sound. Errors name the backup, and not the temporary file."""
    try:
        if restored.db.stat().st_size == 0:
            raise backup_file.not_a_backup(file)
        if errors := fsck(restored).errors:
            raise DamagedError(f"the backup {file} is damaged: {errors[0]}", backup_file.ANOTHER_COPY)
    except WaggleError as error:
        error.args = (str(error).replace(str(restored.db), str(file)),)
        raise
    assert isinstance(restored.store, SqliteStore)
    return restored.store
