import click

from abhi.verbs.grouping import topics
from abhi.verbs.standing import Where
from waggle_cli import recall_options
from waggle_cli.options import Call, limiting, verb
from waggle_cli.render import recall


@click.command()
@recall_options.one_project
@limiting(20, "topics")
@verb
def command(call: Call, project: str, limit: int) -> None:
    """Group nodes by what they are about."""
    found = topics(call.workspace, Where(project=call.projects.to_read(project)), limit=limit)
    call.report(lambda: found, lambda: recall.topics(found))
