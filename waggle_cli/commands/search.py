from typing import Any

import click

from abhi.verbs.searching import search
from abhi.verbs.standing import Where
from waggle_cli.options import Call, read_text, verb
from waggle_cli.render import recall


@click.command()
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--project", default="", help="Only this project, and what has none.")
@click.option("--agent-id", default="", help="Only what this assistant stored, and what names none.")
@click.option("--session-id", default="", help="Only this conversation.")
@click.option("--as-of", default="", metavar="DATE", help="Answer as memory would have then.")
@click.option("--include-invalidated", is_flag=True, help="Also show nodes that have ended.")
@click.option("-n", "--limit", "--max-nodes", type=click.IntRange(1), default=10, help="Of nodes, and of turns.")
@click.option("--depth", type=click.IntRange(0), default=2, help="How many edges to follow.")
@click.option(
    "--mode",
    type=click.Choice(["hybrid", "graph", "verbatim"], case_sensitive=False),
    default="hybrid",
    help="Nodes and turns, nodes alone, or turns alone.",
)
@click.option(
    "--profile",
    type=click.Choice(["balanced", "recent", "important", "connected"], case_sensitive=False),
    default="balanced",
    help="What settles close calls.",
)
@verb
def command(
    call: Call,
    words: tuple[str, ...],
    project: str,
    agent_id: str,
    session_id: str,
    as_of: str,
    include_invalidated: bool,
    **options: Any,
) -> None:
    """Find memories by meaning, words and dates."""
    where = Where(
        project=call.settings.project_for(project),
        agent_id=agent_id,
        session_id=session_id,
        only_session=True,
        as_of=as_of,
        include_invalidated=include_invalidated,
    )
    found = search(call.workspace, read_text(" ".join(words)), where, **options)
    call.report(lambda: found, lambda: recall.recall(found))
