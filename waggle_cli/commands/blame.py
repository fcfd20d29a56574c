import click

from abhi.verbs.history.blame import blame
from waggle_cli.options.common import Call, verb
from waggle_cli.render import history


@click.command()
@click.argument("id")
@verb
def command(call: Call, id: str) -> None:
    """Show who wrote each field of a node, and when.

    ID may be any unique start of the node's id. Authors travel in files, so this sees past pulls.
    """
    found = blame(call.workspace, id)
    call.report(lambda: {"fields": found}, lambda: history.blame(found))
