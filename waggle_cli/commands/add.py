from typing import Any

import click

from abhi.model.kinds import NODE_TYPES
from abhi.verbs.remember.remember import remember
from waggle_cli.options import recall
from waggle_cli.options.common import Call, read_text, verb
from waggle_cli.payloads.recall_payloads import remembered
from waggle_cli.render import records


@click.command()
@click.argument("text")
@click.option("--type", "node_type", default="fact", show_default=True, help=f"{', '.join(NODE_TYPES)}, or your own.")
@click.option("--label", default="", help="A short title. By default, the start of the text.")
@recall.own_project
@click.option("--tag", "tags", multiple=True, help="A tag. Repeat for more.")
@click.option("--session-id", default="", help="The conversation that it came from.")
@click.option("--agent-id", default="", help="The assistant that it came from.")
@click.option("--valid-from", metavar="DATE", help="When it became true.")
@click.option("--valid-to", metavar="DATE", help="When it stops being true.")
@recall.lifetime
@click.option("--pin", "pinned", is_flag=True, help="Put it first in every context.")
@click.option("--private", is_flag=True, help="Never let it leave this machine.")
@verb
def command(call: Call, text: str, project: str | None, **fields: Any) -> None:
    """Remember something.

    TEXT may be - for standard input.
    """
    done = remember(call.workspace, read_text(text), project=call.projects.to_write(project), **fields)
    outcome = "Added" if done.created else "Already known as"
    call.report(lambda: remembered(done), lambda: [f"{outcome} {records.mention(done.node)}"])
