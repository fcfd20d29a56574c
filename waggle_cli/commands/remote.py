from typing import Any

import click

from abhi.remote.backends import is_server
from abhi.remote.registry import DEFAULT_NAME, Remote
from abhi.sharing.push_plan import Sending
from abhi.sharing.remote_audience import ForOthers, set_audience
from abhi.verbs.sync import remote_readers
from abhi.verbs.sync.handoff import set_auto_sync
from abhi.verbs.sync.prune import prune_remote
from abhi.verbs.sync.remote import add_remote, init_remote, list_remotes, remove_remote
from waggle_cli.options import passphrases
from waggle_cli.options.common import Call, together, unlocking, verb
from waggle_cli.options.exports import usual_recipients
from waggle_cli.options.keys import refuse_empty
from waggle_cli.options.remotes import audience, fingerprint, locating, place_and_view, report, sending
from waggle_cli.render.remotes import described, progress, readers, rekeyed

_naming = together(
    click.argument("first", metavar="[NAME] URL", type=click.Path(readable=False)),
    click.argument("second", metavar="", type=click.Path(readable=False), required=False),
)
_which = click.option("--remote", metavar="NAME", help="Which remote, if there are several.")
_rekeying = together(
    click.option("--new-passphrase-env", metavar="VAR", help="A variable that holds the new passphrase."),
    click.option("--new-passphrase-file", type=click.Path(), help="A file that holds it."),
    click.option("--no-passphrase", is_flag=True, help="From now on, only public keys open it."),
    click.option("--force", is_flag=True, help="Do not wait for a push that is damaged or has not wholly arrived."),
    click.option("--overrule", is_flag=True, help="Discard other changes of its key, and the removals that they made."),
    unlocking,
)


@click.group()
def command() -> None:
    """Set up the places that your machines sync through.

    A remote is a folder, one .abhi file, a team server's https:// address, rclone:NAME:PATH, or s3://, gs:// or
    az:// and then BUCKET/PREFIX.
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
    made = init_remote(call.workspace, url, name, encrypt=encrypt, recipients=recipients, **place_and_view(**options))
    choose = f"`waggle remote set {name} --project NAME` chooses a project, " if made.chosen_projects == () else ""
    _report(call, "Made", made, f"{choose}`waggle sync {name}` fills it, and other machines join with `waggle clone`.")


@command.command()
@_naming
@locating
@fingerprint
@verb
def add(call: Call, first: str, second: str | None, **options: Any) -> None:
    """Join a remote, without pulling it yet."""
    url, name = _url_and_name(first, second)
    api_key = call.settings.api_key() if is_server(url) else ""
    joined = add_remote(call.workspace, url, name, api_key=api_key, **place_and_view(**options))
    _report(call, "Joined", joined, f"`waggle sync {joined.name}` exchanges records with it.")


@command.command("list")
@verb
def list_(call: Call) -> None:
    """List the remotes."""
    known = list_remotes(call.workspace)
    lines = [*map(described, known)] or ["No remotes yet; `waggle remote init URL` makes one."]
    call.report(lambda: {"remotes": known}, lambda: lines)


@command.command()
@click.argument("name")
@verb
def remove(call: Call, name: str) -> None:
    """Forget a remote and its key."""
    _report(call, "Forgot", remove_remote(call.workspace, name), "Its files and this memory are as they were.")


@command.command("set")
@click.argument("name", required=False)
@audience
@click.option("--project", "add_projects", multiple=True, callback=refuse_empty, help="Send this project too.")
@click.option("--drop-project", "drop_projects", multiple=True, help="Stop sending this project.")
@click.option("--all-projects/--no-all-projects", default=None, help="Send every project, and records with none.")
@click.option("--auto-sync/--no-auto-sync", default=None, help="Pull before each conversation, and push after it.")
@unlocking
@verb
def set_(call: Call, name: str | None, for_others: ForOthers, auto_sync: bool | None, **projects: Any) -> None:
    """Choose what this machine sends to a remote, and whether it syncs by itself.

    Other people get the reviewed nodes of the projects that you choose. What was sent before stays there.
    """
    given = for_others if isinstance(for_others, bool) else None
    if auto_sync is not None and given is None and all(value in (None, ()) for value in projects.values()):
        _report(call, "Set", set_auto_sync(call.workspace, name, on=auto_sync), "It applies to the next conversation.")
        return
    changed = set_audience(call.workspace, name, for_others=given, **projects)
    if auto_sync is not None:
        changed = set_auto_sync(call.workspace, name, on=auto_sync)
    _report(call, "Set", changed, f"It applies from the next `waggle sync {changed.name}`.")


@command.command("readers")
@click.argument("name", required=False)
@unlocking
@verb
def readers_(call: Call, name: str | None) -> None:
    """List who can read a remote, and its key's fingerprint."""
    listed = remote_readers.list_readers(call.workspace, name)
    call.report(lambda: listed, lambda: readers(listed))


@command.command("add-recipient")
@click.argument("keys", metavar="KEY...", nargs=-1, required=True)
@_which
@audience
@click.option("--force", is_flag=True, help="Let another person read what was sent for your own machines.")
@unlocking
@verb
def add_recipient(call: Call, keys: list[str], remote: str | None, **how: Any) -> None:
    """Let the owner of a public key join.

    KEY is what `waggle key export` prints on their machine, or its name here. They can read all that it holds.
    """
    opened = remote_readers.add_recipients(call.workspace, keys, remote, **how)
    check = remote_readers.list_readers(call.workspace, opened.name).fingerprint
    _report(call, "Opened", opened, f"They join with `waggle clone URL --fingerprint {check}`, and need no passphrase.")


@command.command("remove-recipient")
@click.argument("keys", metavar="KEY...", nargs=-1, required=True)
@_which
@_rekeying
@verb
def remove_recipient(call: Call, keys: list[str], remote: str | None, **how: Any) -> None:
    """Shut out the owner of a public key.

    It changes the remote's key, as `remote rekey` does. They keep what they have read.
    """
    _rekey(call, remote, remove=keys, **how)


@command.command()
@click.argument("name", required=False)
@_rekeying
@verb
def rekey(call: Call, name: str | None, **how: Any) -> None:
    """Change a remote's key and its passphrase.

    It encrypts the whole remote anew. The old key and the old passphrase open nothing that is written afterwards.
    """
    _rekey(call, name, **how)


def _rekey(
    call: Call, name: str | None, new_passphrase_env: str | None, new_passphrase_file: str | None, **how: Any
) -> None:
    passphrase = passphrases.from_options(new_passphrase_env, new_passphrase_file)
    with progress() as watch:
        result = remote_readers.rekey(call.workspace, name, passphrase=passphrase, progress=watch, **how)
    call.report(lambda: result, lambda: rekeyed(result))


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
