import sys
from functools import partial

import click

from abhi.errors import WaggleError
from abhi.model.kinds import EVERY_PROJECT
from abhi.verbs.remember.clear import clear
from waggle_cli.options.common import Call, verb
from waggle_cli.options.keys import refuse_empty
from waggle_cli.render import recall


@click.command()
@click.option("--project", callback=refuse_empty, help="Delete this project's nodes and turns.")
@click.option("--session-id", callback=refuse_empty, help="Delete this conversation's.")
@click.option("--all", "everything", is_flag=True, help="Delete everything.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@click.option("--dry-run", is_flag=True, help="Say what would go, and change nothing.")
@verb
def command(
    call: Call, project: str | None, session_id: str | None, everything: bool, yes: bool, dry_run: bool
) -> None:
    """Delete a conversation, a project or everything.

    The deletions travel to other machines. `waggle undo` takes them back, and `waggle purge` erases text for good.
    """
    if everything == bool(project or session_id) or project == EVERY_PROJECT:
        raise click.UsageError("say what to clear: one --project, one --session-id, or else --all")
    project = call.projects.to_read(project or "")
    clearing = partial(clear, call.workspace, project=project, session_id=session_id or "", everything=everything)
    if not (yes or dry_run):
        doomed = recall.cleared(clearing(dry_run=True))
        if not sys.stdin.isatty():
            raise WaggleError(f"this would delete {doomed}", "give --yes")
        click.confirm(f"Delete {doomed}?", abort=True, err=True)
    done = clearing(dry_run=dry_run)
    call.report(lambda: done, lambda: [f"{'Would delete' if dry_run else 'Deleted'} {recall.cleared(done)}"])
