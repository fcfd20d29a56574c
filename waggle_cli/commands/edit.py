from typing import Any

import click

from abhi.sharing import known_copies
from abhi.verbs.remember.edit import edit
from waggle_cli.options import node_fields
from waggle_cli.options.common import Call, read_text, verb
from waggle_cli.render import records, remotes


@click.command()
@click.argument("id")
@click.argument("text", required=False)
@click.option("--content", help="The new text, in place of TEXT.")
@node_fields.for_editing
@click.option("--tag", "add_tags", multiple=True, help="Add a tag.")
@click.option("--untag", "remove_tags", multiple=True, help="Remove a tag.")
@verb
def command(call: Call, id: str, text: str | None, content: str | None, **fields: Any) -> None:
    """Change a node.

    ID may be any unique start of the node's id. TEXT may be - for standard input.
    """
    if text is not None and content is not None:
        raise click.UsageError("give the new text once")
    text = content if text is None else text
    if fields["project"]:
        fields["project"] = call.projects.to_write(fields["project"])
    node = edit(call.workspace, id, content=text and read_text(text), **fields)
    places = known_copies.elsewhere(call.workspace) if fields["private"] else []
    call.report(lambda: node, lambda: [f"Edited {records.mention(node)}", *remotes.earlier_copies(places)])
