import os
import threading
from contextlib import nullcontext

import click

from abhi.workspace.sources import Ref
from waggle_cli.options.common import SNAPSHOT, Call, trusting, unlocking, verb


@click.command()
@click.argument("file", type=SNAPSHOT, required=False)
@click.option("--port", type=click.IntRange(0, 65535), help="By default 8686, or any free port if that is busy.")
@click.option("--open/--no-open", "open_browser", default=True, help="Whether to open a browser.")
@click.option("--host", default="127.0.0.1", hidden=True)
@unlocking
@trusting
@verb
def command(call: Call, file: Ref, port: int | None, open_browser: bool, host: str) -> None:
    """See, edit and merge memory in the browser.

    It opens the working graph, or FILE read-only, and runs until you press Ctrl+C. Only this machine can reach
    it, and only with the token in the address that it prints.
    """
    import webbrowser

    from abhi.workspace.open_file import open_for_viewing
    from waggle_cli.studio.server import listen, serve
    from waggle_cli.studio.studio import Studio

    if host not in ("127.0.0.1", "localhost", "::1"):
        raise click.UsageError(f"Graph Studio listens on this machine only, not on {host}; use an SSH tunnel")

    def ready(address: str, once: str) -> None:
        call.report(lambda: {"url": address}, lambda: [f"Graph Studio is at {address}", "Press Ctrl+C to stop it."])
        if open_browser:  # a browser that runs in the terminal does not return
            threading.Thread(target=webbrowser.open, args=(once,), daemon=True).start()

    name = None if file is None else os.path.split(file)[1] if isinstance(file, str) else "standard input"
    with (
        listen(host, port) as listener,
        nullcontext(call.workspace) if file is None else open_for_viewing(call.workspace, file) as workspace,
    ):
        _ = workspace.store  # a database that cannot open is an error here, not in the page
        serve(Studio(call.settings, workspace, name), listener, ready)
