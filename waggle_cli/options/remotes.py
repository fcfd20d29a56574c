"""What the commands on remotes have in common."""

import sys
from typing import Any

import click

from abhi.sharing.remote_audience import ForOthers
from abhi.snapshot.summary import View
from abhi.verbs.sync.steps import Synced
from waggle_cli.options.common import Call, together, unlocking
from waggle_cli.options.exports import narrowing, with_vectors
from waggle_cli.options.keys import refuse_empty
from waggle_cli.render import remotes

_AUDIENCES = click.Choice(["me", "others"], case_sensitive=False)


def _ask_for_others(default: bool) -> bool:
    question = "Who reads this remote: only your own machines (me), or other people too (others)?"
    return bool(click.prompt(question, "others" if default else "me", type=_AUDIENCES, err=True) == "others")


def _audience(_context: click.Context, _parameter: click.Parameter, value: str | None) -> ForOthers:
    if value is None:
        return _ask_for_others if sys.stdin and sys.stdin.isatty() else None
    return value == "others"


audience = click.option(
    "--for",
    "for_others",
    type=_AUDIENCES,
    callback=_audience,
    help="Who reads it. Your own machines get everything; others get the chosen projects' reviewed nodes.",
)
locating = together(
    audience,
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


def place_and_view(endpoint: str, for_others: ForOthers, fingerprint: str | None = None, **view: Any) -> dict[str, Any]:
    narrowing = View(**{name: value for name, value in view.items() if value is not None})
    chosen = {"endpoint": endpoint, "view": narrowing, "for_others": for_others}
    return chosen | ({"fingerprint": fingerprint} if fingerprint else {})


def report(call: Call, synced: Synced) -> None:
    call.report(lambda: remotes.payload(synced), lambda: remotes.synced(synced))
