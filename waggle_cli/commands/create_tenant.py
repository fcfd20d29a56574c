import click

from abhi.store.engine import Engine
from abhi.team import registry
from waggle_cli.options.common import Call
from waggle_cli.options.team import administering, tenant


@click.command()
@tenant
@click.option("--name", default="", help="What people call it.")
@administering
def command(call: Call, db: Engine, name: str) -> None:
    """Make a tenant: a memory of its own on the server."""
    made = registry.create_tenant(db, call.workspace.tenant, name, by=call.workspace.author)
    advice = f"`waggle create-api-key --tenant-id {made.tenant_id}` lets a client in."
    call.report(lambda: made, lambda: [f"The tenant {made.tenant_id} is ready. {advice}"])
