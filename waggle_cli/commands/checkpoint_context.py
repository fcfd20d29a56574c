from typing import Any

import click

from abhi.verbs.exchange.checkpoint_context import checkpoint
from waggle_cli.options.common import Call, verb
from waggle_cli.options.exports import default_output, exporting, to_export
from waggle_cli.payloads import file_payloads
from waggle_cli.render import snapshots


@click.command()
@exporting
@verb
def command(call: Call, **options: Any) -> None:
    """Write one conversation to a file, for a handoff.

    With no view given, it is the conversation that was active last.
    """
    options["output"] = options["output"] or default_output(call.settings, options["format"])
    committed = checkpoint(call.workspace, to_export(call, **options))
    assert committed.written
    written = committed.written
    call.report(lambda: file_payloads.commit(committed), lambda: snapshots.written(written))
