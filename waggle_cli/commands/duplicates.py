import click

from abhi.verbs.recall.duplicates import duplicates
from abhi.verbs.remember.canonicalize import canonicalize
from abhi.workspace.graph_reader import Where
from waggle_cli.options.common import Call, limiting, verb
from waggle_cli.options.recall import one_project
from waggle_cli.render import recall, records
from waggle_cli.render.text import count


@click.command()
@one_project
@click.option("--threshold", type=float, default=0.85, show_default=True, help="The least similarity, from 0 to 1.")
@limiting(100, "pairs")
@click.option("--fold", multiple=True, metavar="ID", help="Fold this node into the one named by --into.")
@click.option("--into", metavar="ID", help="The node that stays, and gains the others' edges and texts.")
@verb
def command(call: Call, project: str, threshold: float, limit: int, fold: tuple[str, ...], into: str | None) -> None:
    """List nodes that may say the same, or fold them into one."""
    if bool(fold) != bool(into):
        raise click.UsageError("--fold and --into go together")
    if into:
        done = canonicalize(call.workspace, into, fold)
        folded = count(len(done.merged_node_ids), "node")
        call.report(lambda: done, lambda: [f"Folded {folded} into {records.mention(done.canonical_node)}"])
        return
    where = Where(project=call.projects.to_read(project))
    found = duplicates(call.workspace, where, threshold=threshold, limit=limit)
    call.report(lambda: found, lambda: recall.duplicates(found))
