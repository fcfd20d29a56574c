import click

from abhi.verbs.remember.rm import remove
from waggle_cli.options.common import Call, verb
from waggle_cli.payloads import file_payloads
from waggle_cli.render import records


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@verb
def command(call: Call, ids: tuple[str, ...]) -> None:
    """Delete nodes or edges.

    The deletion travels to other machines. This machine's history keeps the text.
    """
    gone = remove(call.workspace, *ids)
    call.report(lambda: file_payloads.removed(gone), lambda: (f"Deleted {records.mention(record)}" for record in gone))
