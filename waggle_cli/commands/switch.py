import click

from abhi.verbs.history.switch import switch
from waggle_cli.options.common import Call, verb


@click.command()
@click.argument("branch")
@click.option("-c", "--create", is_flag=True, help="Start the branch here, and take uncommitted work along.")
@verb
def command(call: Call, branch: str, create: bool) -> None:
    """Make the working graph another branch's.

    Uncommitted work is committed on the branch that you leave. Assistants that use this database switch too.
    """
    done = switch(call.workspace, branch, create=create)
    saved = ["Committed your uncommitted work first."] if done.saved else []
    call.report(lambda: done, lambda: [*saved, f"On branch {done.branch}: {done.changes.describe()}"])
