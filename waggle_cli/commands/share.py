import click

from abhi.verbs.sync.share import share
from waggle_cli.legacy import remote_spellings
from waggle_cli.options.common import Call, verb
from waggle_cli.render.text import one_line


@click.command()
@click.argument("file", type=click.Path())
@click.option("--to", metavar="WHERE", help="rclone:NAME:PATH, or such a remote's name. By default, the only one.")
@remote_spellings.sharing
@verb
def command(call: Call, file: str, to: str | None) -> None:
    """Upload an encrypted file through rclone, and print its link.

    Anyone who has the link can download the file. Only its recipients, or its passphrase, open it.
    """
    shared = share(call.workspace, file, to)
    call.report(lambda: shared, lambda: [one_line(shared.link)])
