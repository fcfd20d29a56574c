"""Opening the working database, and taking over one that waggle-mcp 0.0.1 left at its path."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from abhi.model.kinds import DEFAULT_TENANT
from abhi.store.database import Database
from abhi.store.sqlite import SqliteStore

if TYPE_CHECKING:
    from abhi.store.protocol import Store


def open_store(path: Path, tenant: str, author: str) -> SqliteStore:
    """Open a tenant's SQLite database and migrate it. Each has its own file, so no query can reach another's memory."""
    db = Database(path)
    try:
        if "schema_migrations" in db.tables():
            _migrate_reference(db, author)
        if tenant != DEFAULT_TENANT:
            db.close()
            db = Database(tenant_path(path, tenant))
        db.migrate()
    except BaseException:
        db.close()
        raise
    return SqliteStore(db)


def open_postgres(url: str, tenant: str) -> "Store":
    """Open a tenant's PostgreSQL store. Each has its own schema, and a connection sees that schema alone."""
    from abhi.store.postgres.store import PostgresStore

    return PostgresStore.open(url, tenant)


def tenant_path(path: Path, tenant: str) -> Path:
    if tenant == DEFAULT_TENANT:
        return path
    # Capitals are escaped too, since some file systems ignore case.
    name = "".join(c if c in "abcdefghijklmnopqrstuvwxyz0123456789-_" else f"%{ord(c):x}%" for c in tenant)
    return path.with_name(f"{path.stem}.{name}{path.suffix}")


def _migrate_reference(db: Database, author: str) -> None:
    """Pull each tenant's rows, copy the file aside, and drop the reference's tables, in one transaction."""
    from abhi.file.legacy.importer import Importer, Pool
    from abhi.store import legacy_db
    from abhi.workspace.merge_in import MergeRequest, merge_in

    with db.transaction(write=True):
        if "schema_migrations" not in db.tables():
            return  # another process was first
        tenants = legacy_db.tenants(db)
        db.migrate()
        for tenant in tenants:
            snapshot = legacy_db.read(db, tenant, Importer(db.name, Pool(), vectors=True))
            request = MergeRequest(snapshot, author, "Migrate from waggle-mcp 0.0.1")
            if tenant == DEFAULT_TENANT:
                merge_in(SqliteStore(db), request)
                continue
            with closing(Database(tenant_path(db.path, tenant))) as own:
                own.migrate()
                merge_in(SqliteStore(own), request)
        _back_up(db.path)  # last, so that a migration that fails on a row leaves no copy at each attempt
        db.run("PRAGMA secure_delete = ON")  # or a later purge would miss the text in these pages
        for table in (*legacy_db.TABLES.values(), *legacy_db.OTHER_TABLES):
            db.run(f"DROP TABLE IF EXISTS {table}")
    db.run("PRAGMA secure_delete = OFF")


def _back_up(path: Path) -> None:
    from abhi.atomic import replacing
    from abhi.store.replacement import next_copy

    # A second connection sees none of the migration, which is not committed yet.
    with closing(Database(path, read_only=True)) as committed, replacing(next_copy(path, "migration")) as stream:
        committed.copy_to(stream.name)
