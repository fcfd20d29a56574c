import click

from abhi.verbs.imports.markdown_vault import import_vault
from waggle_cli.options.common import Call, verb
from waggle_cli.render import exchange


@click.command()
@click.argument("folder", type=click.Path())
@click.option("--delete-missing", is_flag=True, help="Delete each node whose note has been deleted.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@verb
def command(call: Call, folder: str, delete_missing: bool, dry_run: bool) -> None:
    """Merge the edits in a vault into memory.

    Work that memory has gained since the export stays, and deleted nodes stay deleted.
    """
    done = import_vault(call.workspace, folder, delete_missing=delete_missing, dry_run=dry_run)
    call.report(lambda: done, lambda: exchange.vault_merged(done))
