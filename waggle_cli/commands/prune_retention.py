import click

from abhi.store.engine import Engine
from abhi.team import retention
from waggle_cli.legacy.retention_variables import refuse_retention_variables
from waggle_cli.options.common import Call
from waggle_cli.options.team import administering, tenant_or_default
from waggle_cli.render import retention as words


@click.command()
@tenant_or_default
@click.option("--batch-size", type=click.IntRange(1), default=retention.BATCH, help="Records in one transaction.")
@administering
def command(call: Call, db: Engine, batch_size: int) -> None:
    """Apply a tenant's retention policy now.

    Pinned nodes and open conflicts stay. History keeps the deleted text until `waggle purge` erases it.
    """
    refuse_retention_variables()
    done = retention.prune(db, call.workspace, batch_size)
    call.report(lambda: done, lambda: [words.run(done)])
