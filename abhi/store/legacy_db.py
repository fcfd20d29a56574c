"""Reading the memory.db of waggle-mcp 0.0.1."""

from collections.abc import Iterator

from abhi import canonical
from abhi.errors import WaggleError
from abhi.file.legacy.importer import Importer
from abhi.model.kinds import EDGES, NODES, REPOS, TURNS, WINDOW_EDGES, WINDOWS, Fields, Kind
from abhi.snapshot.snapshot import Snapshot
from abhi.store.database import Database

SCHEMA_VERSION = 7
TABLES: dict[Kind, str] = {
    NODES: "nodes",
    EDGES: "edges",
    TURNS: "transcript_records",
    WINDOWS: "context_windows",
    WINDOW_EDGES: "context_window_edges",
    REPOS: "repos",
}
OTHER_TABLES = (
    "schema_migrations",
    "tenants",
    "api_keys",
    "audit_events",
    "graph_ui_state",
    "retention_policy",
    "retention_prune_runs",
)
_JSON_COLUMNS = ("tags", "aliases", "metadata", "evidence_records", "shared_entities")


def tenants(db: Database) -> list[str]:
    """The tenants that hold any record."""
    version = db.value("SELECT max(version) FROM schema_migrations") or 0
    if version > SCHEMA_VERSION:
        raise WaggleError(f"{db.path} has version {version} of the reference's schema; Waggle reads {SCHEMA_VERSION}")
    present = db.tables().intersection(TABLES.values())
    return sorted({tenant for table in present for tenant in db.column(f"SELECT DISTINCT tenant_id FROM {table}")})


def chosen_tenant(db: Database, wanted: str) -> str:
    """Return the database's only tenant, or else `wanted`, which it must have if it has several."""
    held = tenants(db)
    if len(held) > 1 and wanted not in held:
        raise WaggleError(
            f"{db.path} holds several tenants: {', '.join(held)}",
            "name one in WAGGLE_DEFAULT_TENANT_ID, or in --tenant-id where a command has that",
        )
    return held[0] if len(held) == 1 else wanted


def read(db: Database, tenant: str, importer: Importer) -> Snapshot:
    with db.transaction(write=False):
        for kind, table in TABLES.items():
            importer.add(kind, _rows(db, table, tenant))
    return importer.snapshot()


def _rows(db: Database, table: str, tenant: str) -> Iterator[Fields]:
    columns = db.column("SELECT name FROM pragma_table_info(?)", (table,))
    for values in db.each(f"SELECT * FROM {table} WHERE tenant_id = ?", (tenant,)) if columns else ():
        row = dict(zip(columns, values, strict=True))
        yield row | {name: canonical.decode(row[name] or "null") for name in _JSON_COLUMNS if name in row}
