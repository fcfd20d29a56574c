import sys
from collections.abc import Iterator

import click

from abhi.verbs.protect import readers
from abhi.verbs.protect.readers import Readers
from waggle_cli.options import passphrases
from waggle_cli.options.common import Call, unlocking, verb
from waggle_cli.options.keys import ask_new
from waggle_cli.render.text import one_line, paint

_file = click.argument("file", type=click.Path(dir_okay=False))
_keys = click.argument("keys", metavar="KEY...", nargs=-1, required=True)
_EARLIER_COPIES = "Earlier copies, as in git's history, can still be read by whoever could read them before."


@click.group()
def command() -> None:
    """List and change who can read an encrypted file.

    A change gives the file a new key, and keeps its records and its signature.
    """


@command.command("list")
@_file
@unlocking
@verb
def list_(call: Call, file: str) -> None:
    """List a file's readers."""
    _report(call, readers.list_readers(call.workspace, file))


@command.command()
@_file
@_keys
@unlocking
@verb
def add(call: Call, file: str, keys: list[str]) -> None:
    """Let the owner of a public key read a file.

    KEY may be its name in the keyring. Each teammate then runs `waggle readers accept FILE` once.
    """
    _report(call, readers.add_readers(call.workspace, file, keys))


@command.command()
@_file
@_keys
@unlocking
@verb
def remove(call: Call, file: str, keys: list[str]) -> None:
    """Shut out the owner of a public key."""
    found = readers.remove_readers(call.workspace, file, keys)
    advice = ["If they know the passphrase, change that too: `waggle readers passphrase`."] * found.has_passphrase
    _report(call, found, _EARLIER_COPIES, *advice)


@command.command()
@_file
@unlocking
@verb
def accept(call: Call, file: str) -> None:
    """Approve the readers that somebody else has added.

    Until then, this machine refuses to write the file.
    """
    _report(call, readers.accept_readers(call.workspace, file))


@command.command()
@_file
@click.option("--new-passphrase-env", metavar="VAR", help="A variable that holds the new passphrase.")
@click.option("--new-passphrase-file", type=click.Path(), help="A file that holds it.")
@click.option("--no-passphrase", is_flag=True, help="From now on, only public keys open it.")
@unlocking
@verb
def passphrase(
    call: Call, file: str, new_passphrase_env: str | None, new_passphrase_file: str | None, no_passphrase: bool
) -> None:
    """Change a file's passphrase."""
    new = passphrases.from_options(new_passphrase_env, new_passphrase_file)
    if new and no_passphrase:
        raise click.UsageError("--no-passphrase does not go with a new passphrase")
    if not (new or no_passphrase):
        if not sys.stdin.isatty():
            raise click.UsageError("give the new passphrase with --new-passphrase-env or --new-passphrase-file")
        readers.list_readers(call.workspace, file)  # the old passphrase is asked for first
        new = ask_new()
    _report(call, readers.change_passphrase(call.workspace, file, new), _EARLIER_COPIES)


def _report(call: Call, found: Readers, *advice: str) -> None:
    call.report(lambda: found, lambda: [*_lines(found), *advice])


def _lines(found: Readers) -> Iterator[str]:
    yield f"{one_line(found.path)} can be read by:"
    if found.has_passphrase:
        yield "  whoever has the passphrase"
    for reader in found.readers:
        mark = paint("  (not approved here)", "yellow") * (reader.key in found.unapproved)
        yield f"  {f'{reader.name}  {reader.key}'.lstrip()}{mark}"
