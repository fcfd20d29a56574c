import click

from abhi.verbs.remember.review import accept, reject, review_queue, settle_suggestions
from abhi.verbs.remember.review_again import review_again
from waggle_cli.options.common import Call, limiting, verb
from waggle_cli.render import records, review
from waggle_cli.render.text import short
from waggle_cli.review_session import ReviewSession, is_terminal


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--accept", is_flag=True, help="Mark the nodes as reviewed, or with --project all of that project's.")
@click.option("--reject", is_flag=True, help="Delete the nodes, and do not learn what they say again.")
@click.option("--confirm", is_flag=True, help="Make the suggested contradictions open conflicts.")
@click.option("--dismiss", is_flag=True, help="Record that both nodes of each suggested contradiction hold.")
@click.option("--again", is_flag=True, help="Preview, then end, what 0.1.0 extracted and this release would not.")
@click.option("-y", "--yes", is_flag=True, help="With --again: do not ask first.")
@click.option("--project", help='Only this project. "" is no project.')
@limiting(200, "nodes to go through")
@verb
def command(call: Call, ids: tuple[str, ...], project: str | None, yes: bool, limit: int, **actions: bool) -> None:
    """Accept, edit, reject or pin new nodes, with one key each.

    What Waggle extracted, or an import or an assistant stored, is unreviewed until you accept, edit or pin it.
    It is recalled like any other node, but stays out of what you send to other people. After the nodes come the
    pairs that may contradict each other. Outside a terminal, this lists what waits.
    """
    action = _one_action(actions, ids, project, yes=yes)
    workspace, project = call.workspace, call.projects.to_list(project)
    if action == "again":
        _again(call, project, yes=yes)
    elif action in ("accept", "reject"):
        nodes = accept(workspace, *ids, project=project) if actions["accept"] else reject(workspace, *ids)
        lines = [f"{action.title()}ed {records.mention(node)}" for node in nodes]
        call.report(lambda: {f"{action}ed": nodes}, lambda: lines or ["There was nothing to accept."])
    elif action:
        settled = settle_suggestions(workspace, *ids, both_hold=actions["dismiss"])
        call.report(lambda: {f"{action}ed": settled}, lambda: [f"{action.title()}ed {short(id)}" for id in settled])
    elif is_terminal() and not call.as_json:
        ReviewSession(workspace, project, limit).run()
    else:
        queue = review_queue(workspace, project=project, limit=limit)
        call.report(lambda: queue, lambda: review.queue(queue))


def _one_action(actions: dict[str, bool], ids: tuple[str, ...], project: str | None, *, yes: bool) -> str:
    action, *others = [name for name, is_given in actions.items() if is_given] or [""]
    if others:
        raise click.UsageError(f"give --{action} or --{others[0]}, not both")
    if yes and action != "again":
        raise click.UsageError("--yes goes with --again")
    if ids and action in ("", "again"):
        raise click.UsageError("ids go with --accept, --reject, --confirm or --dismiss")
    if action in ("reject", "confirm", "dismiss") and (project is not None or not ids):
        raise click.UsageError(f"--{action} takes ids, and no --project")
    return action


def _again(call: Call, project: str | None, *, yes: bool) -> None:
    done = review_again(call.workspace, project=project, dry_run=not yes)
    call.report(lambda: done, lambda: review.again(done))
    if yes or call.as_json or not done.ended:
        return
    if not is_terminal():
        click.echo("Nothing was changed. Give --yes to end them; `waggle review --accept ID` spares one.")
    elif click.confirm("End them?"):
        ended = review_again(call.workspace, project=project, only={node.id for node in done.ended})
        click.echo(next(review.again(ended)))
