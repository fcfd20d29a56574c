from typing import Any

import click

from abhi.remote.places import is_server
from abhi.remote.registry import DEFAULT_NAME, Remote
from abhi.verbs import remotes
from abhi.verbs.sending import Sending
from abhi.verbs.syncing import prune_remote
from waggle_cli.export_options import usual_recipients
from waggle_cli.options import Call, together, verb
from waggle_cli.remote_options import locating, place_and_view, report, sending
from waggle_cli.render.remotes import described, progress

_naming = together(
    click.argument("first", metavar="[NAME] URL", type=click.Path(readable=False)),
    click.argument("second", metavar="", type=click.Path(readable=False), required=False),
)


@click.group()
def command() -> None:
    """Set up the places that your machines sync through.

    A remote is a folder, one .abhi file, a team server's https:// address, or s3://, gs:// or az:// and then
    BUCKET/PREFIX.
    """


def _url_and_name(first: str, second: str | None) -> tuple[str, str]:
    return (first, DEFAULT_NAME) if second is None else (second, first)


def _report(call: Call, done: str, remote: Remote, advice: str) -> None:
    call.report(lambda: remote, lambda: [f"{done} {described(remote)}", advice])


@command.command()
@_naming
@click.option("--encrypt/--no-encrypt", default=True, help="It is encrypted unless you say otherwise.")
@click.option("--recipient", "recipients", metavar="KEY", multiple=True, help="A public key or key name that opens it.")
@locating
@verb
def init(call: Call, first: str, second: str | None, encrypt: bool, recipients: list[str], **options: Any) -> None:
    """Make a new remote, on one machine only.

    It keeps the view that you give it. The other machines join with `waggle clone`.
    """
    if encrypt and not recipients and call.workspace.keys.passphrase is None:
        recipients = usual_recipients(call.settings)
    url, name = _url_and_name(first, second)
    made = remotes.init_remote(
        call.workspace, url, name, encrypt=encrypt, recipients=recipients, **place_and_view(**options)
    )
    _report(call, "Made", made, f"`waggle sync {name}` fills it, and other machines join with `waggle clone`.")


@command.command()
@_naming
@locating
@verb
def add(call: Call, first: str, second: str | None, **options: Any) -> None:
    """Join a remote, without pulling it yet."""
    url, name = _url_and_name(first, second)
    api_key = call.settings.api_key() if is_server(url) else ""
    joined = remotes.add_remote(call.workspace, url, name, api_key=api_key, **place_and_view(**options))
    _report(call, "Joined", joined, f"`waggle sync {joined.name}` exchanges records with it.")


@command.command("list")
@verb
def list_(call: Call) -> None:
    """List the remotes."""
    known = remotes.list_remotes(call.workspace)
    lines = [*map(described, known)] or ["No remotes yet; `waggle remote init URL` makes one."]
    call.report(lambda: {"remotes": known}, lambda: lines)


@command.command()
@click.argument("name")
@verb
def remove(call: Call, name: str) -> None:
    """Forget a remote and its key."""
    _report(call, "Forgot", remotes.remove_remote(call.workspace, name), "Its files and this memory are as they were.")


@command.command("add-recipient")
@click.argument("keys", metavar="KEY...", nargs=-1, required=True)
@click.option("--remote", metavar="NAME", help="Which remote, if there are several.")
@verb
def add_recipient(call: Call, keys: list[str], remote: str | None) -> None:
    """Let the owner of a public key join.

    KEY is what `waggle key export` prints on their machine, or its name here. It cannot be taken back.
    """
    opened = remotes.add_recipients(call.workspace, keys, remote)
    _report(call, "Opened", opened, "They join with `waggle clone`, and need no passphrase.")


@command.command()
@click.argument("name", required=False)
@click.option("--all", "everything", is_flag=True, help="Also remove what is damaged or has not wholly arrived.")
@sending
@verb
def prune(call: Call, name: str | None, everything: bool, **how: Any) -> None:
    """Remove replaced and purged text from a remote.

    It pushes, writes the whole remote anew, and then removes the old files.
    """
    with progress() as watch:
        pruned = prune_remote(call.workspace, name, Sending(**how), everything=everything, progress=watch)
    report(call, pruned)
