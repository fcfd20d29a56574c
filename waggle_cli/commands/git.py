import hashlib
from pathlib import Path

import click

from abhi.errors import WaggleError
from waggle_cli import git_setup
from waggle_cli.options.common import Call, verb
from waggle_cli.render.text import count, one_line


@click.group()
def command() -> None:
    """Let git merge and diff .abhi files, and merge a repository's notes."""


@command.command()
@click.option(
    "--global", "everywhere", is_flag=True, help="Configure every repository of this user, not only this one."
)
def install(everywhere: bool) -> None:
    """Set up the merge driver and textconv.

    Commit the .gitattributes that it writes. git does not clone its configuration, so run it once in each clone.
    """
    for line in git_setup.install(everywhere=everywhere):
        click.echo(one_line(line))


@command.command()
@click.option("--global", "everywhere", is_flag=True, help="From this user's configuration, not this repository's.")
def uninstall(everywhere: bool) -> None:
    """Remove them from git's configuration."""
    git_setup.uninstall(everywhere=everywhere)
    click.echo("Removed the merge driver and textconv. .gitattributes is as it was.")


@command.command("merge-driver", hidden=True)
@click.argument("base")
@click.argument("ours")
@click.argument("theirs")
@click.argument("path")
@verb
def merge_driver(call: Call, base: str, ours: str, theirs: str, path: str) -> None:
    """What git runs to merge. Open conflicts are data in the file, so they do not stop git."""
    from abhi.verbs.exchange.git_driver import merge_for_git

    try:
        reverting = git_setup.is_revert(base, theirs, path)
        written = merge_for_git(call.workspace, base, ours, theirs, path, reverting=reverting)
    except WaggleError as error:
        raise WaggleError(f"cannot merge {path}: {error}", error.hint) from error
    if open_conflicts := written.summary.conflict_count:
        click.echo(one_line(f"{path}: {count(open_conflicts, 'open conflict')}, with both sides kept"), err=True)


@command.command("merge-note", hidden=True)
@click.argument("base")
@click.argument("ours")
@click.argument("theirs")
@click.argument("path")
def merge_note(base: str, ours: str, theirs: str, path: str) -> int:
    """What git runs to merge a note. A disagreement keeps both sides between markers, and does not stop git."""
    from abhi.verbs.exchange.git_driver import merge_note_for_git

    try:
        sides = merge_note_for_git(base, ours, theirs)
    except WaggleError:  # a side is a broken note, which only a person can mend
        return min(git_setup.merge_as_text(base, ours, theirs), 1)
    if sides > 1:
        click.echo(one_line(f"{path}: an open conflict, with both sides kept; `waggle conflicts` shows it"), err=True)
    return 0


@command.command(hidden=True)
@click.argument("file", type=click.Path(path_type=Path))
@verb
def textconv(call: Call, file: Path) -> None:
    """What git runs to diff. A failure would end git's whole diff, so an unreadable file gets one line."""
    from abhi.verbs.read.list_records import list_file
    from waggle_cli.render import access
    from waggle_cli.render.listing import listing

    try:
        about, records = list_file(call.workspace, file)
        lines = [*access.describe(about), *listing(records)]
    except WaggleError as error:
        cause = str(error).replace(str(file), "this file")  # git's temporary name differs on every run
        lines = [one_line(f"({cause}; sha256 {hashlib.sha256(file.read_bytes()).hexdigest()[:16]})")]
    call.report(lambda: lines, lambda: lines)
