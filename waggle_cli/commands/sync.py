from typing import Any

import click

from abhi.sharing.push_plan import Sending
from abhi.verbs.sync.sync import sync
from waggle_cli.options.common import Call, verb
from waggle_cli.options.remotes import report, sending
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
