from typing import Any

import click

from abhi.verbs.recall.list_nodes import list_nodes
from waggle_cli.options.common import Call, limiting, verb
from waggle_cli.render import review


@click.command()
@click.option("--project", help='Only this project. "" is no project, and * what applies to every project.')
@click.option("--type", "node_types", multiple=True, help="Only this type. Repeat it for several.")
@click.option("--tag", "tags", multiple=True, help="Only nodes with this tag. Repeat it to require several.")
@click.option("--author", help='Only text that this author wrote. "" is what Waggle extracted.')
@click.option("--since", default="", metavar="DATE", help="Changed since this date, or within an age such as 7d.")
@click.option("--until", default="", metavar="DATE", help="Last changed on or before this date.")
@click.option("--unreviewed", is_flag=True, help="Only nodes that await review.")
@click.option("--include-ended", is_flag=True, help="List nodes that have ended, too.")
@limiting(50, "nodes")
@click.option("--offset", type=click.IntRange(0), default=0, help="Skip this many.")
@verb
def command(call: Call, project: str | None, **filters: Any) -> None:
    """List nodes by project, type, tag, author or date.

    The last changed comes first.
    """
    found = list_nodes(call.workspace, project=call.projects.to_list(project), **filters)
    call.report(lambda: found, lambda: review.node_list(found, filters["offset"]))
