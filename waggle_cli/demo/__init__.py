"""`waggle demo`: real commands on example memory, in a folder that is removed afterwards."""

import contextlib
import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

from abhi import memory
from abhi.errors import WaggleError
from waggle_cli.render.text import paint, short

_EXAMPLE = Path(__file__).with_name("example.json")


def play() -> None:
    with tempfile.TemporaryDirectory(prefix="waggle-demo-") as folder, contextlib.chdir(folder), _no_settings():
        shutil.copy(_EXAMPLE, "example.json")
        _say("A laptop and a desktop start from the same memory.")
        _run("laptop", "pull", "example.json")
        _run("laptop", "commit", "-o", "base.abhi")
        _run("desktop", "pull", "base.abhi")

        _say("Apart, both change the same decision, and each learns something else.")
        decision = _id("laptop", "orders live in")
        _run("laptop", "edit", decision, "Orders live in PostgreSQL, because MySQL replication has been painful.")
        _run("laptop", "add", "Refunds need a second approver.", "--project", "shop")
        _run("laptop", "commit", "-m", "Move orders to PostgreSQL", "-o", "laptop.abhi")
        _run("desktop", "edit", decision, "Orders live in SQLite, because one server is enough.")
        _run("desktop", "rm", _id("desktop", "banner"))
        _run("desktop", "commit", "-m", "Keep it simple", "-o", "desktop.abhi")
        _run("laptop", "diff", "base.abhi", "laptop.abhi")

        _say("The two files merge without a base. Both positions survive, joined by a contradicts edge.")
        _run("laptop", "merge", "laptop.abhi", "desktop.abhi", "-o", "merged.abhi")
        _run("laptop", "fsck", "merged.abhi")
        _run("laptop", "show", "merged.abhi")
        _run("laptop", "grep", "Orders live in", "merged.abhi")
        _run("laptop", "pull", "merged.abhi")
        _run("laptop", "conflicts")

        _say("Settle it when you like. The losing text stays readable.")
        _run("laptop", "resolve", decision, "--keep", decision)
        _run("laptop", "show", "--node", decision)
    _say('Now try your own: waggle add "We deploy on Tuesdays." --type decision')


@contextlib.contextmanager
def _no_settings() -> Iterator[None]:
    """The user's settings must not steer the demo into their own memory."""
    saved = dict(os.environ)
    for name in [name for name in saved if name.startswith("WAGGLE_")]:
        del os.environ[name]
    os.environ["WAGGLE_CONFIG"] = "none.toml"
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(saved)


def _say(text: str) -> None:
    click.echo(paint(f"\n# {text}", "bold", "cyan"))


def _run(machine: str, *arguments: str) -> None:
    from waggle_cli.main import run

    click.echo(paint(f"\n{machine}$ waggle {shlex.join(arguments)}", "bold"))
    os.environ.update(WAGGLE_DB_PATH=f"{machine}/memory.db", WAGGLE_AUTHOR=machine)
    if run(arguments):
        raise WaggleError("the demo stopped, because that command failed")


def _id(machine: str, text: str) -> str:
    with memory.Workspace(f"{machine}/memory.db") as workspace:
        return short(memory.grep(workspace, text, ignore_case=True).hits[0].id)
