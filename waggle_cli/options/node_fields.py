"""The options of `add` and `edit`, made from the declaration of a node's settable fields."""

from collections.abc import Callable
from typing import get_origin

import click

from abhi.workspace.node_fields import Details, Editable, offered
from waggle_cli.options.common import F


def for_adding(command: F) -> F:
    for name, kind, offer in reversed(offered(Details)):
        if kind is bool:
            command = click.option(offer.option, name, is_flag=True, help=offer.help)(command)
        elif offer.option:
            command = _with_value(offer.option, name, kind, offer.metavar, offer.help)(command)
    return command


def for_editing(command: F) -> F:
    """`edit` declares --tag itself, since there it adds to the node's tags."""
    for name, kind, offer in reversed(offered(Editable)):
        help = offer.edit_help or offer.help
        if kind is bool:
            opposite = offer.opposite or offer.option.replace("--", "--no-", 1)
            command = click.option(f"{offer.option}/{opposite}", name, default=None, help=help)(command)
        elif offer.option and name != "tags":
            command = _with_value(offer.option, name, kind, offer.metavar, help)(command)
    return command


def _with_value(option: str, name: str, kind: type, metavar: str | None, help: str) -> Callable[[F], F]:
    is_list = get_origin(kind) is list
    return click.option(option, name, type=str if is_list else kind, multiple=is_list, metavar=metavar, help=help)
