from typing import Any

import click
from msgspec.structs import asdict

from abhi.model.kinds import NODE_TYPES
from abhi.verbs.nodes import add
from waggle_cli.options import Call, read_text, verb
from waggle_cli.render import records


@click.command()
@click.argument("text")
@click.option("--type", "node_type", default="fact", help=f"{', '.join(NODE_TYPES)}, or your own.")
@click.option("--label", default="", help="A short title. By default, the start of the text.")
@click.option("--project", default="", help="The project that it belongs to.")
@click.option("--tag", "tags", multiple=True, help="A tag. Repeat for more.")
@click.option("--session-id", default="", help="The conversation that it came from.")
@click.option("--agent-id", default="", help="The assistant that it came from.")
@click.option("--valid-from", metavar="DATE", help="When it became true.")
@click.option("--valid-to", metavar="DATE", help="When it stops being true.")
@click.option("--private", is_flag=True, help="Never let it leave this machine.")
@verb
def command(call: Call, text: str, **fields: Any) -> None:
    """Remember something.

    TEXT may be - for standard input.
    """
    node = add(call.workspace, read_text(text), **fields)
    call.report(lambda: asdict(node) | {"created": True}, lambda: [f"Added {records.mention(node)}"])
