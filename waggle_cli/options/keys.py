"""The options that say how to open encrypted files, and whose signatures to trust."""

import sys
from functools import cache
from typing import Any

import click
from msgspec.structs import replace

from abhi.crypto.credentials import weakness
from abhi.crypto.keys import Keys
from waggle_cli.options import passphrases

_CHOSEN = "waggle.keys"


def refuse_empty(context: click.Context, parameter: click.Parameter, value: Any) -> Any:
    """A callback for options that protect. An unset shell variable, as in `--project "$NAME"`, must not lift one."""
    if "" in (value if isinstance(value, tuple) else (value,)) and not context.resilient_parsing:
        raise click.UsageError(f"{parameter.opts[-1]} is empty; give it a value, or leave it out")
    return value


def _key_option(flag: str, field: str, read: Any = lambda value: value, **attributes: Any) -> Any:
    """An option that sets a field of the workspace's Keys, and that the command never sees."""

    def keep(context: click.Context, parameter: click.Parameter, value: Any) -> None:
        refuse_empty(context, parameter, value)
        if value and not context.resilient_parsing:
            context.meta.setdefault(_CHOSEN, {})[field] = read(value)

    return click.option(flag, expose_value=False, callback=keep, **attributes)


UNLOCKING = (
    _key_option(
        "--passphrase-env",
        "passphrase",
        passphrases.from_variable,
        metavar="VAR",
        help="A variable that holds the passphrase.",
    ),
    _key_option(
        "--passphrase-file", "passphrase", passphrases.from_file, type=click.Path(), help="A file that holds it."
    ),
    _key_option("--signing-key-dir", "folder", hidden=True),
)
TRUSTING = (
    _key_option(
        "--require-signature", "require_signature", is_flag=True, help="Turn away files that no trusted key signed."
    ),
    _key_option(
        "--trusted-keys", "trusted_keys", type=click.Path(), help="Trust the keys in this file, and no others."
    ),
    _key_option("--verify-signature", "expect_signature", is_flag=True, hidden=True),
)


def chosen() -> dict[str, Any]:
    found: dict[str, Any] = click.get_current_context().meta.get(_CHOSEN, {})
    return found


def applied(keys: Keys) -> Keys:
    """The configured keys with this command's options, and a prompt if a person is there to answer it."""
    return replace(
        keys,
        old_passphrase=passphrases.earlier(),
        ask=cache(_ask) if sys.stdin and sys.stdin.isatty() else None,
        **chosen(),
    )


def _ask(is_new: bool) -> str:
    return ask_new() if is_new else str(click.prompt("Passphrase", hide_input=True, err=True))


def ask_new() -> str:
    while True:
        typed = str(click.prompt("New passphrase", hide_input=True, err=True))
        if weak := weakness(typed):
            click.echo(f"Choose a longer one: {weak}.", err=True)
        elif typed == click.prompt("Repeat for confirmation", hide_input=True, err=True):
            return typed
        else:
            click.echo("The two do not match.", err=True)
