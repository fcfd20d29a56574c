import click

from abhi.store.engine import Engine
from abhi.team import registry
from waggle_cli.options.common import Call
from waggle_cli.options.team import administering, described_key


@click.command()
@click.option("--api-key-id", required=True, help="As `waggle list-api-keys` shows it.")
@click.option("--tenant-id", "owner", default="", help="Revoke it only if it is this tenant's.")
@administering
def command(call: Call, db: Engine, owner: str, api_key_id: str) -> None:
    """Revoke an API key, on every server process at once."""
    key = registry.revoke_key(db, api_key_id.strip().lower(), owner, by=call.workspace.author)
    call.report(lambda: key, lambda: [described_key(key)])
