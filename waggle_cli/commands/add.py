from typing import Any

import click

from abhi.verbs.remember.remember import remember
from waggle_cli.options import node_fields
from waggle_cli.options.common import Call, read_text, verb
from waggle_cli.payloads.recall_payloads import remembered
from waggle_cli.render import records


@click.command()
@click.argument("text")
@node_fields.for_adding
@verb
def command(call: Call, text: str, project: str | None, **fields: Any) -> None:
    """Remember something.

    TEXT may be - for standard input.
    """
    done = remember(call.workspace, read_text(text), project=call.projects.to_write(project), **fields)
    outcome = "Added" if done.created else "Already known as"
    call.report(lambda: remembered(done), lambda: [f"{outcome} {records.mention(done.node)}"])
