from typing import Any

import click

from abhi.verbs.chronology import timeline
from waggle_cli.options import Call, verb
from waggle_cli.render import recall


@click.command()
@click.argument("words", metavar="[QUERY]", nargs=-1)
@click.option("--node", "--node-id", "node_id", default="", metavar="ID", help="What happened around this node.")
@click.option("--project", default="", help="Only this project, and what has none.")
@click.option("-n", "--limit", type=click.IntRange(1), default=25, help="How many events.")
@verb
def command(call: Call, words: tuple[str, ...], project: str, **options: Any) -> None:
    """List what memory learnt, the latest first."""
    found = timeline(call.workspace, query=" ".join(words), project=call.settings.project_for(project), **options)
    call.report(lambda: found, lambda: recall.timeline(found))
