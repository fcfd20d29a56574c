from typing import Any

import click

from abhi.remote.backends import is_server
from abhi.remote.registry import DEFAULT_NAME
from abhi.verbs.sync.clone import clone
from waggle_cli.options.common import Call, verb
from waggle_cli.options.remotes import fingerprint, locating, place_and_view
from waggle_cli.render import remotes


@click.command()
@click.argument("url", type=click.Path(readable=False))
@click.option("--name", default=DEFAULT_NAME, help="What to call the remote here.")
@locating
@fingerprint
@verb
def command(call: Call, url: str, name: str, **options: Any) -> None:
    """Join a remote, and pull it.

    It takes the passphrase or one of this machine's identities, once; for a server, the key in WAGGLE_API_KEY.
    What this memory holds already stays. Your own machines get all of it at the next sync, and other people the
    reviewed nodes of the projects that the remote has. The options narrow that; --project also limits the pull.
    """
    api_key = call.settings.api_key() if is_server(url) else ""
    with remotes.progress() as watch:
        cloned = clone(call.workspace, url, name, api_key=api_key, progress=watch, **place_and_view(**options))
    joined = f"Joined {remotes.described(cloned.remote)}"
    call.report(lambda: remotes.payload(cloned), lambda: [joined, *remotes.synced(cloned)])
