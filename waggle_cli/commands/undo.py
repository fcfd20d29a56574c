import click

from abhi.verbs.history import undo
from waggle_cli.options.common import Call, verb
from waggle_cli.render.text import moment


@click.command()
@click.option("--redo", is_flag=True, help="Take back the last undo.")
@click.option("--list", "listing", is_flag=True, help="Only list what undo would take back, next first.")
@verb
def command(call: Call, redo: bool, listing: bool) -> None:
    """Take back the last operation.

    Again, and it takes back the one before. An undone edit travels; an undone pull only resets this machine.
    """
    if listing and redo:
        raise click.UsageError("--list does not go with --redo")
    if listing:
        found = undo.list_operations(call.workspace)
        call.report(
            lambda: {"operations": [{"operation": one.name, "time": one.time} for one in found]},
            lambda: [f"{moment(one.time)}  {one.name}" for one in found] or ["There is nothing to undo."],
        )
        return
    done = (undo.redo if redo else undo.undo)(call.workspace)
    call.report(lambda: done, lambda: [f"{'Redid' if redo else 'Undid'} {done.operation}: {done.changes.describe()}"])
