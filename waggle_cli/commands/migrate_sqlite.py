from pathlib import Path

import click

from abhi.store.engine import Engine
from abhi.team import audit, registry
from abhi.team.migrate import move_in
from waggle_cli.options.common import Call
from waggle_cli.options.team import administering, tenant
from waggle_cli.render.text import count


@click.command()
@click.option("--db-path", "path", required=True, type=click.Path(path_type=Path), help="The memory to move.")
@tenant
@administering
def command(call: Call, db: Engine, path: Path) -> None:
    """Copy a SQLite memory into an empty tenant, with its history.

    The tenant is in WAGGLE_DB_URL's database, and is made if need be. The copy is checked by hash before it is kept.
    """
    author, tenant_id = call.workspace.author, call.workspace.tenant
    registry.create_tenant(db, tenant_id, by=author)
    moved = move_in(call.workspace, path.expanduser())
    audit.record(
        db, audit.AuditEvent(tenant_id, "tenant.migrated", author, "tenant", tenant_id, detail=moved.content_hash)
    )
    held = f"{count(moved.nodes, 'node')}, {count(moved.transcripts, 'turn')} and {count(moved.commits, 'commit')}"
    call.report(lambda: moved, lambda: [f"Moved {held} into {tenant_id}.", f"Both sides hash to {moved.content_hash}"])
