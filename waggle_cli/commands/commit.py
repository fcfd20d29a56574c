from typing import Any

import click

from abhi.sharing.options import Export
from abhi.verbs.exchange.commit import commit
from waggle_cli.options.common import Call, verb
from waggle_cli.options.exports import committing, default_output, to_export
from waggle_cli.payloads import file_payloads
from waggle_cli.render import snapshots


@click.command()
@click.option("-m", "--message", default="", help="What changed. By default, a count of the changes.")
@committing
@click.option("--to-export-dir", is_flag=True, hidden=True)
@verb
def command(call: Call, message: str, to_export_dir: bool, **options: Any) -> None:
    """Record the working graph, and write it to a file.

    Without -o it only adds to this machine's history. Writing over a file keeps that file's view, format and
    encryption.
    """
    leaves_out = False in (options["transcripts"], options["embeddings"])
    describes_a_file = leaves_out or any(options.values())
    if not options["output"] and (to_export_dir or describes_a_file):
        options["output"] = default_output(call.settings, options["format"])
    if options["format"] == "bundle":
        _bundle(call, message, to_export(call, of_files=False, **options | {"format": None}))
        return
    export = to_export(call, **options) if options["output"] else None
    committed = commit(call.workspace, message, output=export)
    call.report(lambda: file_payloads.commit(committed), lambda: snapshots.commit(committed))


def _bundle(call: Call, message: str, export: Export) -> None:
    from abhi.verbs.exports.context_bundle import commit_bundle
    from waggle_cli.render import exchange

    done = commit_bundle(call.workspace, message, export)
    call.report(lambda: done, lambda: exchange.bundle(done))
