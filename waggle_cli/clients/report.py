"""Showing a plan and carrying it out, for the commands that edit clients' configs."""

from collections.abc import Sequence

import click

from abhi.errors import WaggleError
from waggle_cli.clients.edits import Edit, apply, diff
from waggle_cli.clients.machine import Machine
from waggle_cli.clients.plan import Refusal, Step
from waggle_cli.render.text import lines, one_line

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def pending(steps: Sequence[Step]) -> list[Edit]:
    return [step for step in steps if isinstance(step, Edit) and step.changes]


def show_diffs(steps: Sequence[Step]) -> None:
    for edit in pending(steps):
        for line in diff(edit).split("\n"):
            click.secho(one_line(line), fg=_DIFF_COLOURS.get(line[:1]))  # an AGENTS.md can come from anyone


def carry_out(steps: Sequence[Step], machine: Machine, dry_run: bool = False) -> None:
    """Make or show every edit that can be made, and then fail if a file had to be left alone."""
    refusals = [step for step in steps if isinstance(step, Refusal)]
    if dry_run:
        show_diffs(steps)
    else:
        for edit in (step for step in steps if isinstance(step, Edit)):
            try:
                say(f"{edit.title}: {_make(edit, machine)}")
            except WaggleError as error:
                refusals.append(Refusal(edit.title, edit.path, str(error)))
    if refusals:
        causes = "; ".join(f"{refusal.path} was left alone: {refusal.cause}" for refusal in refusals)
        raise WaggleError(causes, "put that right, then run the command again")
    if not pending(steps):
        say("Nothing to change.")


def say(text: str) -> None:
    click.echo("\n".join(lines(text)))


def _make(edit: Edit, machine: Machine) -> str:
    if not edit.changes:
        return f"{edit.path} is up to date"
    backup = apply(edit, machine.backup_folder)
    verb = "created" if edit.before is None else "removed" if edit.after is None else "updated"
    return f"{verb} {edit.path}" + (f"\n  backup: {backup}" if backup else "")
