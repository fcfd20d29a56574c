from typing import Any

import click

from abhi.verbs.sending import Sending
from abhi.verbs.syncing import sync
from waggle_cli.options import Call, verb
from waggle_cli.remote_options import report, sending
from waggle_cli.render.remotes import progress


@click.command()
@click.argument("remote", required=False)
@sending
@verb
def command(call: Call, remote: str | None, **how: Any) -> None:
    """Commit, pull from a remote, and push to it."""
    with progress() as watch:
        synced = sync(call.workspace, remote, Sending(**how), progress=watch)
    report(call, synced)
