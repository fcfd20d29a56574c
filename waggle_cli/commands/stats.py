import click

from abhi.verbs.recall.stats import stats
from waggle_cli.options.common import Call, verb
from waggle_cli.render.statistics import describe


@click.command()
@verb
def command(call: Call) -> None:
    """Count what the working graph holds."""
    found = stats(call.workspace)
    call.report(lambda: found, lambda: describe(found))
