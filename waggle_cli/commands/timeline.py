from typing import Any

import click

from abhi.verbs.recall.timeline import timeline
from waggle_cli.options.common import Call, limiting, verb
from waggle_cli.options.recall import one_project
from waggle_cli.render import recall


@click.command()
@click.argument("words", metavar="[QUERY]", nargs=-1)
@click.option("--node", "node_id", default="", metavar="ID", help="What happened around this node.")
@one_project
@limiting(25, "events")
@verb
def command(call: Call, words: tuple[str, ...], project: str, **options: Any) -> None:
    """List what memory learnt, the latest first."""
    found = timeline(call.workspace, query=" ".join(words), project=call.projects.to_read(project), **options)
    call.report(lambda: found, lambda: recall.timeline(found))
