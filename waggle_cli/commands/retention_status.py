import click
from msgspec.structs import asdict

from abhi.store.engine import Engine
from abhi.team import retention
from waggle_cli.legacy.retention_variables import refuse_retention_variables
from waggle_cli.options.common import Call
from waggle_cli.options.team import administering, tenant_or_default
from waggle_cli.render import retention as words


@click.command()
@tenant_or_default
@administering
def command(call: Call, db: Engine) -> None:
    """Show a tenant's retention policy and its last run."""
    refuse_retention_variables()
    policy, last = retention.policy_of(db, call.workspace.tenant), retention.runs(db, call.workspace.tenant, 1)
    call.report(
        lambda: asdict(policy) | {"last_run": next(iter(last), None)},
        lambda: [words.policy(policy), *map(words.run, last)],
    )
