from typing import Any

import click

from abhi.verbs.pulls import pull
from abhi.verbs.sources import Ref
from waggle_cli import payloads
from waggle_cli.options import SNAPSHOT, Call, merging, trusting, unlocking, verb
from waggle_cli.render import snapshots


@click.command()
@click.argument("source", type=SNAPSHOT)
@merging
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@unlocking
@trusting
@verb
def command(call: Call, source: Ref, **options: Any) -> None:
    """Merge a file into the working graph.

    SOURCE is an .abhi file, a JSON backup or another memory.db. For --merge-strategy, left is this machine.
    """
    pulled = pull(call.workspace, source, **options)
    call.report(lambda: payloads.pull(pulled), lambda: snapshots.pull(pulled))
