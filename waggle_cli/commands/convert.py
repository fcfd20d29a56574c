from typing import Any

import click

from abhi.verbs.exchange.convert import convert
from abhi.workspace.sources import Ref
from waggle_cli.options.common import SNAPSHOT, Call, trusting, verb
from waggle_cli.options.exports import exporting, to_export
from waggle_cli.payloads import file_payloads
from waggle_cli.render import snapshots


@click.command()
@click.argument("source", metavar="SNAPSHOT", type=SNAPSHOT)
@exporting
@trusting
@verb
def command(call: Call, source: Ref, **options: Any) -> None:
    """Write a snapshot in another format or view."""
    written = convert(call.workspace, source, output=to_export(call, of_files=True, **options))
    call.report(lambda: file_payloads.written(written), lambda: snapshots.written(written))
