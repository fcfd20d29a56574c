"""What the commands on remotes have in common."""

from typing import Any

import click

from abhi.snapshot.summary import View
from abhi.verbs.syncing import Synced
from waggle_cli.export_options import narrowing, with_vectors
from waggle_cli.key_options import refuse_empty
from waggle_cli.options import Call, together, unlocking
from waggle_cli.render import remotes

locating = together(
    narrowing,
    with_vectors,
    click.option("--endpoint", default="", metavar="URL", help="The address of a service that is like S3."),
    unlocking,
)

fingerprint = click.option(
    "--fingerprint",
    default=None,
    callback=refuse_empty,
    metavar="HEX",
    help="Join only if its key has this one, which `remote readers` shows.",
)

sending = together(
    click.option("-m", "--message", default="", help="For the commit. It stays on this machine."),
    click.option("--this-branch", is_flag=True, help="Send this branch, though the remote follows another."),
    click.option("--force", is_flag=True, help="Send secrets too, and allow those from now on."),
    click.option("--withdraw", is_flag=True, help="Delete there, and on other machines, what is now private here."),
    unlocking,  # needless once a machine has joined, and harmless in a script that passes it everywhere
)


def place_and_view(endpoint: str, fingerprint: str | None = None, **view: Any) -> dict[str, Any]:
    narrowing = View(**{name: value for name, value in view.items() if value is not None})
    return {"endpoint": endpoint, "view": narrowing} | ({"fingerprint": fingerprint} if fingerprint else {})


def report(call: Call, synced: Synced) -> None:
    call.report(lambda: remotes.payload(synced), lambda: remotes.synced(synced))
