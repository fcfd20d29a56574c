import click

from abhi.verbs.recall.topics import topics
from abhi.workspace.graph_reader import Where
from waggle_cli.options.common import Call, limiting, verb
from waggle_cli.options.recall import one_project
from waggle_cli.render import recall


@click.command()
@one_project
@limiting(20, "topics")
@verb
def command(call: Call, project: str, limit: int) -> None:
    """Group nodes by what they are about."""
    found = topics(call.workspace, Where(project=call.projects.to_read(project)), limit=limit)
    call.report(lambda: found, lambda: recall.topics(found))
