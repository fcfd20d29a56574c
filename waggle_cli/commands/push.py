from typing import Any

import click

from abhi.sharing.push_plan import Sending
from abhi.verbs.sync.push import push
from waggle_cli.legacy.remote_spellings import pushing
from waggle_cli.options.common import Call, verb
from waggle_cli.options.remotes import report, sending
from waggle_cli.render.remotes import progress


@click.command()
@click.argument("remote", required=False)
@sending
@pushing
@verb
def command(call: Call, remote: str | None, **how: Any) -> None:
    """Commit, and merge this memory into a remote.

    Only the remote's view goes, less what is private or ignored. Nothing that the remote holds is overwritten.
    """
    with progress() as watch:
        pushed = push(call.workspace, remote, Sending(**how), progress=watch)
    report(call, pushed)
