from typing import Any

import click

from abhi.verbs.exports.markdown_vault import export_vault
from waggle_cli.options.common import Call, verb
from waggle_cli.options.exports import choosing, to_export
from waggle_cli.render import exchange


@click.command()
@click.argument("folder", type=click.Path())
@choosing
@click.option("--overwrite", is_flag=True, help="Replace notes whose edits have not been imported.")
@verb
def command(call: Call, folder: str, **options: Any) -> None:
    """Write memory as an Obsidian vault.

    Each node is a note with wikilinks. Writing over an earlier export keeps its view.
    """
    done = export_vault(call.workspace, to_export(call, folder, **options))
    call.report(lambda: done, lambda: exchange.vault_written(done))
