"""What commands have in common: --db and --json, snapshot arguments, and printing a result."""

import functools
import re
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click
import msgspec

from abhi import limits
from abhi.workspace.sources import Ref
from abhi.workspace.workspace import Workspace
from waggle_cli import config
from waggle_cli.legacy import spellings
from waggle_cli.options import keys
from waggle_cli.project import Projects, working_folder
from waggle_cli.render.text import choose_colours

F = TypeVar("F", bound=Callable[..., Any])
FINDING = 1  # the exit code when fsck finds damage, grep finds nothing, and the like
_LINES_AT_ONCE = 2000
_CONTROLS = re.compile("[\x7f-\x9f]")  # JSON leaves these raw, and a terminal obeys them


class Call:
    """One run of a command."""

    def __init__(self, settings: config.Settings, workspace: Workspace, *, as_json: bool) -> None:
        self.settings, self.workspace, self.as_json = settings, workspace, as_json
        self.to_stderr = False  # standard output carries a file

    @functools.cached_property
    def projects(self) -> Projects:
        return Projects(self.workspace, self.settings.project, working_folder())

    def report(self, payload: Callable[[], Any], text: Callable[[], Iterable[str]]) -> None:
        """Print the result for programs or for people. Only the form that is wanted gets made."""
        if self.as_json:
            data = msgspec.json.format(msgspec.json.encode(payload())).decode()
            click.echo(_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", data), err=self.to_stderr)
            return
        lines = list(text())
        for start in range(0, len(lines), _LINES_AT_ONCE):
            click.echo("\n".join(lines[start : start + _LINES_AT_ONCE]), err=self.to_stderr)


database = click.option("--db", type=click.Path(), help="The database.")


def verb(function: Callable[..., int | None]) -> Callable[..., int | None]:
    """Give a command --db and --json, and a Call as its first argument. It returns its exit code."""

    @database
    @click.option("--json", "as_json", is_flag=True, help="Print JSON.")
    @functools.wraps(function)
    def run(db: str | None, as_json: bool, **arguments: Any) -> int | None:
        for parameter in click.get_current_context().command.params:
            limits.check_number(parameter.opts[-1], arguments.get(parameter.name or ""))
        settings = load_settings(db)
        with settings.workspace() as workspace:
            workspace.folder, workspace.project = working_folder().path, settings.project
            workspace.keys = keys.applied(workspace.keys)
            return function(Call(settings, workspace, as_json=as_json), **arguments)

    return run


def load_settings(db: str | None, **flags: str | None) -> config.Settings:
    return config.load(db_path=given_database(db), **flags)


def given_database(db: str | None) -> str | None:
    """Return --db, given after the command or before it. An empty one, as from an unset variable, is refused."""
    db = click.get_current_context().find_root().params.get("db") if db is None else db
    if db == "":
        raise click.UsageError("--db is empty; give it a value, or leave it out")
    return db


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    return lambda function: functools.reduce(lambda inner, decorate: decorate(inner), reversed(decorators), function)


unlocking = together(*keys.UNLOCKING)
trusting = together(*keys.TRUSTING)


class _Snapshot(click.Path):
    name = "snapshot"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        ref: Ref = sys.stdin.buffer if value == "-" else value
        return None if ref == "" and isinstance(param, click.Option) else ref


SNAPSHOT = _Snapshot()


class _Strategy(click.Choice[str]):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return super().convert(spellings.VALUES.get(value) or str(value).replace("-", "_"), param, ctx)


merging = together(
    click.option("--base", type=SNAPSHOT, help="The common ancestor, for files without versions."),
    click.option(
        "--merge-strategy",
        "strategy",
        type=_Strategy(["contradict", "prefer_left", "prefer_right", "last_write_wins"], case_sensitive=False),
        default="contradict",
        help="Let a side win conflicts. By default both survive.",
    ),
)


colour = click.option(
    "--color",
    type=click.Choice(["auto", "always", "never"]),
    default="auto",
    expose_value=False,
    callback=lambda _context, _parameter, when: choose_colours(when),
    help="When to use colour.",
)


def limiting(default: int, of: str) -> Callable[[F], F]:
    return click.option(
        "-n", "--limit", type=click.IntRange(1, 1_000_000), default=default, show_default=True, help=f"How many {of}."
    )


def read_text(text: str) -> str:
    """An argument's text, or standard input for `-`."""
    if text != "-":
        return text
    data = sys.stdin.buffer.read(limits.RECORD_BYTES + 1)
    if len(data) > limits.RECORD_BYTES:
        raise click.UsageError(f"standard input is larger than {limits.RECORD_BYTES // limits.MIB} MiB")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").rstrip("\n")
    except UnicodeDecodeError:
        raise click.UsageError("standard input is not UTF-8 text") from None
