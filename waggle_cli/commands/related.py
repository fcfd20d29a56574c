import click

from abhi.verbs.recall.related import MAX_NODES, path, related, tree
from waggle_cli.options import recall as recall_options
from waggle_cli.options.common import Call, limiting, verb
from waggle_cli.render import recall


@click.command()
@click.argument("id")
@click.option("--to", metavar="ID", help="Show a shortest chain of edges to this node instead.")
@recall_options.depth
@limiting(MAX_NODES, "nodes")
@verb
def command(call: Call, id: str, to: str | None, depth: int, limit: int) -> None:
    """Show the nodes around one as a tree, or the path to another."""
    if to:
        route = path(call.workspace, id, to)
        call.report(lambda: route, lambda: recall.route(route))
        return

    def text() -> list[str]:
        found = tree(call.workspace, id, depth=depth, limit=limit)
        return [*recall.tree(found.root), *recall.note(found.note)]

    call.report(lambda: related(call.workspace, id, depth=depth, limit=limit), text)
