from typing import Any

import click

from abhi.verbs.exchange.pull import names_a_remote, pull
from abhi.workspace.sources import Ref
from waggle_cli.options.common import SNAPSHOT, Call, merging, trusting, unlocking, verb
from waggle_cli.payloads import file_payloads
from waggle_cli.render import snapshots


@click.command()
@click.argument("source", type=SNAPSHOT, required=False)
@click.option("--project", help="Take only this project from a file; * takes all.")
@merging
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@unlocking
@trusting
@verb
def command(call: Call, source: Ref, base: Ref, project: str | None, **options: Any) -> None:
    """Merge a remote or a file into the working graph.

    SOURCE is a remote's name, an .abhi file, a JSON backup or another memory.db. Without it, the remote is pulled.
    A file in a git work tree gives only that repository's project, and those that you have named for it before.
    For --merge-strategy, left is this machine.
    """
    if source is None or (isinstance(source, str) and names_a_remote(call.workspace, source)):
        if project is not None:
            raise click.UsageError("--project is for files; a remote's projects are chosen with `waggle clone`")
        _pull_remote(call, source, base, options)
        return
    pulled = pull(call.workspace, source, base=base, project=project, default_project=call.settings.project, **options)
    call.report(lambda: file_payloads.pull(pulled), lambda: snapshots.pull(pulled))


def _pull_remote(call: Call, name: str | None, base: Ref, options: dict[str, Any]) -> None:
    from abhi.verbs.sync.pull_remote import pull_remote
    from waggle_cli.options.remotes import report
    from waggle_cli.render.remotes import progress

    if base is not None:
        raise click.UsageError("--base is for files; a remote's records carry their own")
    with progress() as watch:
        pulled = pull_remote(call.workspace, name, progress=watch, **options)
    report(call, pulled)
