import click
from msgspec.structs import asdict

from abhi.errors import WaggleError
from abhi.store.engine import Engine
from abhi.team import registry
from abhi.team.grants import ADMIN, READ, WRITE
from waggle_cli.options.common import Call
from waggle_cli.options.team import administering, described_key, tenant

_SCOPES = (READ, WRITE, ADMIN, "admin:read", "admin:write")  # the last two are those of waggle-mcp 0.0.1


@click.command()
@tenant
@click.option("--name", default="", help="Whose it is. Edits made with it carry this name.")
@click.option("--read-only", is_flag=True, help="It cannot change memory.")
@click.option("--admin", is_flag=True, help="It may clear a project or everything, and delete without limit.")
@click.option("--project", "projects", multiple=True, help="Limit it to this project. Repeat for more.")
@click.option("--expires-in-days", type=float, default=0, help="By default, it never expires.")
@click.option("--created-by", default="", help="For the audit log. By default, you.")
@click.option("--scopes", default=f"{READ},{WRITE}", hidden=True)
@administering
def command(
    call: Call,
    db: Engine,
    name: str,
    read_only: bool,
    admin: bool,
    projects: tuple[str, ...],
    expires_in_days: float,
    created_by: str,
    scopes: str,
) -> None:
    """Make an API key, and show it this once."""
    given = set(scopes.lower().replace(",", " ").split())
    if READ not in given or not given.issubset(_SCOPES):
        raise WaggleError(f"a key's scopes are {READ}, or {READ},{WRITE}", "leave --scopes out, or give --read-only")
    key, secret = registry.create_key(
        db,
        call.workspace.tenant,
        name,
        by=created_by or call.workspace.author,
        read_only=read_only or WRITE not in given,
        admin=admin or (WRITE in given and not given.isdisjoint({ADMIN, "admin:write"})),
        projects=projects,
        expires_in_days=expires_in_days,
    )
    call.report(
        lambda: asdict(key) | {"raw_api_key": secret},
        lambda: [f"Made {described_key(key)}", "Only its hash is kept, so copy it now:", secret],
    )
