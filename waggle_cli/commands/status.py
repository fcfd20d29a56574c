from pathlib import Path

import click

from abhi.verbs.history.status import status
from waggle_cli.options.common import Call, verb
from waggle_cli.payloads import history_payloads
from waggle_cli.render import history


@click.command()
@verb
def command(call: Call) -> None:
    """Show what has changed since the last commit."""
    found = status(call.workspace, Path())
    call.report(lambda: history_payloads.status(found), lambda: history.status(found))
