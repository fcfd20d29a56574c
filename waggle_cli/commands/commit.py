from typing import Any

import click

from abhi.verbs.commits import commit
from abhi.verbs.export import Export
from waggle_cli import payloads
from waggle_cli.export_options import committing, default_output, to_export
from waggle_cli.options import Call, verb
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
    call.report(lambda: payloads.commit(committed), lambda: snapshots.commit(committed))


def _bundle(call: Call, message: str, export: Export) -> None:
    from abhi.verbs.bundles import commit_bundle
    from waggle_cli.render import exchange

    done = commit_bundle(call.workspace, message, export)
    call.report(lambda: done, lambda: exchange.bundle(done))
