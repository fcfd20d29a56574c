import click

from abhi.verbs.grouping import topics
from abhi.verbs.standing import Where
from waggle_cli.options import Call, verb
from waggle_cli.render import recall


@click.command()
@click.option("--project", default="", help="Only this project, and what has none.")
@click.option("-n", "--limit", type=click.IntRange(1), default=20, help="How many topics.")
@verb
def command(call: Call, project: str, limit: int) -> None:
    """Group nodes by what they are about."""
    found = topics(call.workspace, Where(project=call.settings.project_for(project)), limit=limit)
    call.report(lambda: found, lambda: recall.topics(found))
