import click

from abhi.store.engine import Engine
from abhi.team import retention
from waggle_cli.legacy.retention_variables import refuse_retention_variables
from waggle_cli.options.common import Call
from waggle_cli.options.team import administering, tenant_or_default
from waggle_cli.render import retention as words


@click.command()
@tenant_or_default
@click.option("--enabled/--no-enabled", default=None, help="It is off until you turn it on.")
@click.option("--days", type=int, help="How long a node or turn stays after its last change. 90 at first.")
@click.option("--interval-hours", type=int, help="How often the server prunes. 24 at first.")
@administering
def command(call: Call, db: Engine, **changed: int | None) -> None:
    """Set a tenant's retention policy."""
    refuse_retention_variables()
    policy = retention.set_policy(db, call.workspace.tenant, by=call.workspace.author, **changed)
    call.report(lambda: policy, lambda: [words.policy(policy)])
