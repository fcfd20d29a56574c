import click
from msgspec.structs import asdict

from abhi.store.engine import Engine
from abhi.team import registry
from waggle_cli.options.common import Call
from waggle_cli.options.team import administering, described_key, tenant


@click.command()
@tenant
@administering
def command(call: Call, db: Engine) -> None:
    """List a tenant's API keys."""
    keys = registry.list_keys(db, call.workspace.tenant)
    call.report(
        lambda: {"api_keys": [asdict(key) | {"status": key.status} for key in keys]},
        lambda: [*map(described_key, keys)] or ["No keys yet; `waggle create-api-key` makes one."],
    )
