import click

from abhi.model.kinds import RELATIONSHIPS
from abhi.verbs.remember.link import link
from waggle_cli.options.common import Call, verb
from waggle_cli.render import records


@click.command(epilog=f"RELATIONSHIP is {', '.join(RELATIONSHIPS)}, or your own.")
@click.argument("source")
@click.argument("relationship")
@click.argument("target")
@click.option("--weight", type=float, default=1.0, show_default=True, help="From 0 to 1.")
@verb
def command(call: Call, source: str, relationship: str, target: str, weight: float) -> None:
    """Join two nodes with an edge."""
    edge = link(call.workspace, source, relationship, target, weight=weight)
    call.report(lambda: edge, lambda: [f"Added {records.mention(edge)}"])
