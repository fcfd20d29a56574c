"""The options that several commands for remembering and recalling have, so that each reads alike everywhere."""

from collections.abc import Callable

import click

from waggle_cli.options.common import F

own_project = click.option("--project", help="By default, this git repository's. * is every project.")
one_project = click.option("--project", default="", help="Only this project, and what applies to every project.")
depth = click.option("--depth", type=click.IntRange(0), default=2, show_default=True, help="How many edges to follow.")


def budget(default: int | None, help: str) -> Callable[[F], F]:
    names = ("--budget", "--token-budget", "token_budget")
    return click.option(*names, type=click.IntRange(1), default=default, show_default=True, help=help)
