import click

from abhi.verbs.history.blame import blame
from waggle_cli.options.common import Call, verb
from waggle_cli.render import history


@click.command()
@click.argument("id")
@click.argument("source", metavar="[FOLDER]", type=click.Path(), required=False)
@verb
def command(call: Call, id: str, source: str | None) -> None:
    """Show who wrote each field of a node, and when.

    ID may be any unique start of the node's id. Authors travel in files, so this sees past pulls. For a note
    it asks git, and FOLDER may be REV:.waggle.
    """
    found = blame(call.workspace, id, source)
    call.report(lambda: {"fields": found}, lambda: history.blame(found))
