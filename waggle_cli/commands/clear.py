import sys
from typing import Any

import click

from abhi.errors import WaggleError
from abhi.verbs.clearing import clear
from waggle_cli.options import Call, verb
from waggle_cli.render import recall


@click.command()
@click.option("--project", default="", help="Delete this project's nodes and turns.")
@click.option("--session-id", default="", help="Delete this conversation's.")
@click.option("--all", "everything", is_flag=True, help="Delete everything.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@click.option("--dry-run", is_flag=True, help="Only count.")
@verb
def command(call: Call, yes: bool, dry_run: bool, **scope: Any) -> None:
    """Delete a conversation, a project or everything.

    The deletions travel to other machines. `waggle undo` takes them back, and `waggle purge` erases text for good.
    """
    if not (yes or dry_run):
        doomed = recall.cleared(clear(call.workspace, dry_run=True, **scope))
        if not sys.stdin.isatty():
            raise WaggleError(f"this would delete {doomed}", "add --yes")
        click.confirm(f"Delete {doomed}?", abort=True, err=True)
    done = clear(call.workspace, dry_run=dry_run, **scope)
    call.report(lambda: done, lambda: [f"{'Would delete' if dry_run else 'Deleted'} {recall.cleared(done)}"])
