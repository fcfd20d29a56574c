import click

from abhi.verbs.reviewing import accept
from waggle_cli.options import Call, verb
from waggle_cli.render import records


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--accept", "accepting", is_flag=True, help="Mark the nodes as reviewed.")
@click.option("--project", help='In place of ids: every unreviewed node of this project. "" is no project.')
@verb
def command(call: Call, ids: tuple[str, ...], accepting: bool, project: str | None) -> None:
    """Accept nodes, so that they may go to other people.

    What Waggle extracted, or an import or an assistant stored, is unreviewed until you accept, edit or pin it.
    It is recalled like any other node, but stays out of what you send to other people.
    """
    if not accepting:
        raise click.UsageError("give --accept, with the ids of nodes or with --project")
    accepted = accept(call.workspace, *ids, project=None if project is None else call.projects.stored_name(project))
    call.report(
        lambda: {"accepted": accepted},
        lambda: [f"Accepted {records.mention(node)}" for node in accepted] or ["There was nothing to accept."],
    )
