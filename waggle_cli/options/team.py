"""What the commands that run a team server have in common. They work on its database, and need no key."""

from collections.abc import Callable
from contextlib import closing
from functools import wraps
from typing import Any

import click

from abhi.team import registry
from waggle_cli.options.common import Call, verb
from waggle_cli.options.keys import refuse_empty
from waggle_cli.render.text import moment, one_line

tenant = click.option("--tenant-id", required=True, callback=refuse_empty, help="The tenant.")
tenant_or_default = click.option(
    "--tenant-id", callback=refuse_empty, help="The tenant. By default, WAGGLE_DEFAULT_TENANT_ID."
)


def administering(function: Callable[..., None]) -> Callable[..., int | None]:
    """Like `verb`, with the server's registry as the second argument. The workspace is that of --tenant-id."""

    @wraps(function)
    def run(call: Call, tenant_id: str | None = None, **arguments: Any) -> None:
        call.workspace.tenant = tenant_id or call.workspace.tenant
        with closing(registry.open_registry(call.workspace)) as db:
            function(call, db, **arguments)

    return verb(run)


def described_key(key: registry.ApiKey) -> str:
    rights = "admin" if key.admin else "read-only" if key.read_only else "read-write"
    facts = [key.status, rights, ", ".join(key.projects) or "every project"]
    facts += [f"until {moment(key.expires_at)}"] if key.expires_at else []
    return one_line(f"{key.api_key_id}  {key.name}  ({'; '.join(facts)})")
