import click

from abhi.store.engine import Engine
from abhi.team import audit, registry
from waggle_cli.options.common import Call, limiting
from waggle_cli.options.team import administering, tenant_or_default
from waggle_cli.render.text import moment, one_line


@click.command()
@tenant_or_default
@limiting(100, "events")
@click.option("--type", default="", help="Such as tool.called, sync.called or api_key.revoked.")
@click.option("--actor-id", default="", help="A key's id, or oidc:SUBJECT.")
@click.option("--resource-type", default="", help="tool, resource, sync, api_key or tenant.")
@click.option("--resource-id", default="", help="Such as a tool's name.")
@click.option("--status", default="", help="Such as ok or forbidden.")
@administering
def command(call: Call, db: Engine, limit: int, **wanted: str) -> None:
    """List who did what on the server, the newest first."""
    events = audit.events(db, registry.find_tenant(db, call.workspace.tenant).tenant_id, limit, **wanted)
    lines = [
        one_line(f"{moment(one.time)}  {one.actor_id}  {one.type}  {one.resource_id}  {one.status}") for one in events
    ]
    call.report(lambda: {"events": events}, lambda: lines or ["No events match."])
