import click

from abhi.verbs.nodes import link
from waggle_cli.options import Call, verb
from waggle_cli.render import records


@click.command()
@click.argument("source")
@click.argument("relationship")
@click.argument("target")
@click.option("--weight", type=float, default=1.0, help="From 0 to 1.")
@verb
def command(call: Call, source: str, relationship: str, target: str, weight: float) -> None:
    """Join two nodes with an edge.

    RELATIONSHIP is relates_to, contradicts, depends_on, part_of, updates, derived_from, similar_to, or your own.
    """
    edge = link(call.workspace, source, relationship, target, weight=weight)
    call.report(lambda: edge, lambda: [f"Added {records.mention(edge)}"])
