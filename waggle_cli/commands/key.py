import os
from pathlib import Path

import click

from abhi.crypto.keyring import DEFAULT_NAME, KeyringEntry
from abhi.crypto.trust import MAX_KEY_FILE_SIZE
from abhi.errors import WaggleError
from abhi.verbs.protect.key import distrust_key, export_key, import_key, list_keys, new_key, trust_key
from waggle_cli.options.common import Call, verb


@click.group()
def command() -> None:
    """Manage your identities, and the keys that you trust.

    An identity decrypts and signs. Its public key is what others encrypt to, and trust.
    """


def _report(call: Call, done: str, entry: KeyringEntry) -> None:
    call.report(lambda: _payload(entry), lambda: [f"{done} {entry.name}. Its public key:", str(entry.key)])


def _payload(entry: KeyringEntry) -> dict[str, object]:
    return {"name": entry.name, "public_key": str(entry.key), "own": entry.own}


@command.command()
@click.argument("name", default=DEFAULT_NAME)
@verb
def new(call: Call, name: str) -> None:
    """Make an identity."""
    _report(call, "Made the identity", new_key(call.workspace, name))


@command.command("list")
@verb
def list_(call: Call) -> None:
    """List identities and trusted keys."""
    entries = list_keys(call.workspace)
    lines = [f"{entry.name:16} {'identity' if entry.own else 'trusted ':8}  {entry.key}" for entry in entries]
    call.report(
        lambda: {"keys": [*map(_payload, entries)]}, lambda: lines or ["No keys yet; `waggle key new` makes one."]
    )


@command.command()
@click.argument("name", required=False)
@click.option("--secret", is_flag=True, help="Give the whole identity, to move it to another machine of yours.")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write it to this new file.")
@verb
def export(call: Call, name: str | None, secret: bool, output: Path | None) -> None:
    """Print an identity's public key."""
    text = export_key(call.workspace, name, secret=secret, to=output).strip()
    if output:
        call.report(lambda: {"output_path": str(output)}, lambda: [f"Wrote {output}"])
    else:
        call.report(lambda: {"identity" if secret else "public_key": text}, lambda: [text])


@command.command("import")
@click.argument("file", type=click.Path(allow_dash=True))
@click.option("--name", default=DEFAULT_NAME, help="What to call it here.")
@verb
def import_(call: Call, file: str, name: str) -> None:
    """Add an identity that `key export --secret` wrote."""
    _report(call, "Imported the identity", import_key(call.workspace, _read(file), name))


@command.command()
@click.argument("key")
@click.argument("name", required=False)
@click.option("--remove", is_flag=True, help="Stop trusting KEY, which may be a name.")
@verb
def trust(call: Call, key: str, name: str | None, remove: bool) -> None:
    """Trust somebody's public key.

    KEY is the key itself, or a file that holds it. You can then encrypt to it by NAME.
    """
    if remove:
        distrust_key(call.workspace, key)
        call.report(lambda: {"removed": key}, lambda: ["That key is no longer trusted."])
        return
    is_file = key == "-" or os.path.isfile(os.path.expanduser(key))  # noqa: PTH111, PTH113 (these never raise)
    text = _read(key) if is_file else key.encode()
    _report(call, "Now trusting", trust_key(call.workspace, text, name))


def _read(file: str) -> bytes:
    try:
        with click.open_file(os.path.expanduser(file), "rb") as stream:  # noqa: PTH111 (it keeps `./-` apart from `-`)
            return bytes(stream.read(MAX_KEY_FILE_SIZE + 1))
    except OSError as error:  # not naming it: somebody may have passed the secret itself
        raise WaggleError(f"cannot read the key's file: {error.strerror}") from None
