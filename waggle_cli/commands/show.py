import click

from abhi.verbs.showing import show
from abhi.verbs.sources import Ref
from waggle_cli import payloads
from waggle_cli.options import SNAPSHOT, Call, unlocking, verb
from waggle_cli.render import snapshots


@click.command()
@click.argument("source", metavar="[SNAPSHOT]", type=SNAPSHOT, required=False)
@click.option("--node", metavar="ID", help="Show this node, with its edges.")
@unlocking
@verb
def command(call: Call, source: Ref, node: str | None) -> None:
    """Summarise a snapshot, or show one node.

    A SNAPSHOT is a file, - for standard input, a commit, a branch or HEAD~2. Without one it is the working graph.
    """
    if node is None:
        shown = show(call.workspace, source)
        call.report(lambda: payloads.show(shown), lambda: snapshots.show(shown))
        return
    from abhi.verbs.reading import show_node
    from waggle_cli.render import records

    found = show_node(call.workspace, node, source)
    call.report(lambda: payloads.node(found), lambda: records.node(found))
