from typing import Any

import click

from abhi.verbs.exchange.resolve import resolve
from waggle_cli.options.common import Call, verb
from waggle_cli.render import records


@click.command()
@click.argument("id")
@click.argument("source", metavar="[FOLDER]", type=click.Path(), required=False)
@click.option("--keep", metavar="NODE", help="This side wins.")
@click.option("--text", help="This text replaces both sides.")
@click.option("--both", is_flag=True, help="Both sides stay, as two nodes.")
@click.option("--note", default="", help="Why.")
@verb
def command(call: Call, id: str, **choice: Any) -> None:
    """Settle a conflict.

    ID names the conflict or one of its nodes. A text that loses stays readable as a superseded node. A conflict in
    a repository's notes is settled in their files; FOLDER names notes other than this work tree's.
    """
    done = resolve(call.workspace, id, **choice)
    call.report(lambda: done, lambda: records.resolution(done))
