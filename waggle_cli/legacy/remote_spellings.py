"""The options that waggle-mcp 0.0.1 gave `push` and `share`. Each is what happens anyway, or says what replaces it."""

from typing import Any

import click

from abhi.errors import WaggleError
from waggle_cli.options.common import together

_DRIVE = "run `waggle remote init FOLDER` on a folder that Google Drive syncs, or on rclone:NAME:PATH"
_RCLONE = "set Google Drive up with `rclone config`, and give --to rclone:NAME:PATH"
_REMOTES_OWN = "a remote keeps its view and encryption: give this to `waggle remote init`"


def _retired(flag: str, instead: str = "", *, takes_value: bool = True, harmless: str = "") -> Any:
    def refuse(context: click.Context, _parameter: click.Parameter, value: Any) -> None:
        if instead and value and value != harmless and not context.resilient_parsing:
            raise WaggleError(f"{context.info_name} does not take {flag}", instead)

    return click.option(flag, is_flag=not takes_value, hidden=True, expose_value=False, callback=refuse)


pushing = together(
    _retired("--drive", _DRIVE, takes_value=False),
    *(_retired(flag, _DRIVE) for flag in ("--folder-id", "--remote-name", "--client-secret-path", "--token-path")),
    *(_retired(flag, _REMOTES_OWN) for flag in ("--project", "--agent-id", "--session-id", "--since-date")),
    *(_retired(flag, _REMOTES_OWN, takes_value=False) for flag in ("--no-include-embeddings", "--no-encrypt")),
    _retired("--encrypt", _REMOTES_OWN, takes_value=False),  # a plain remote must not seem to honour it
    _retired("--scope", _REMOTES_OWN, harmless="all"),
    _retired("--output", "`waggle commit -o FILE` writes a file"),
    *(_retired(flag, takes_value=False) for flag in ("--include-embeddings", "--open-browser", "--no-open-browser")),
)

sharing = together(
    *(_retired(flag, _RCLONE) for flag in ("--folder-id", "--client-secret-path", "--token-path")),
    *(_retired(flag, takes_value=False) for flag in ("--open-browser", "--no-open-browser")),
)
