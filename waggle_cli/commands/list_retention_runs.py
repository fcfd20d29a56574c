import click

from abhi.store.engine import Engine
from abhi.team import retention
from waggle_cli.options.common import Call, limiting
from waggle_cli.options.team import administering, tenant_or_default
from waggle_cli.render import retention as words


@click.command()
@tenant_or_default
@limiting(20, "runs")
@administering
def command(call: Call, db: Engine, limit: int) -> None:
    """List what retention has deleted, the newest first."""
    runs = retention.runs(db, call.workspace.tenant, limit)
    call.report(lambda: {"runs": runs}, lambda: [*map(words.run, runs)] or ["Retention has not run."])
