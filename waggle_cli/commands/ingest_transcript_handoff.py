from typing import BinaryIO

import click
from msgspec.structs import replace

from abhi.errors import WaggleError
from abhi.limits import MIB
from abhi.sharing.options import Export
from abhi.verbs.exports.context_bundle import Format
from abhi.verbs.imports.transcript_handoff import ingest_handoff, read_handoff
from waggle_cli.options.common import Call, verb
from waggle_cli.options.exports import usual_recipients
from waggle_cli.payloads import import_payloads
from waggle_cli.render import exchange


@click.command()
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--project", default="", help="The project, in place of the input's.")
@click.option("--agent-id", default="", help="The assistant, in place of the input's.")
@click.option("--session-id", default="", help="The conversation, in place of the input's.")
@click.option("-o", "--output", type=click.Path(), help="The name for the .abhi, .md and .json files.")
@click.option(
    "--export-format",
    type=click.Choice(["markdown", "json", "both"], case_sensitive=False),
    default="both",
    show_default=True,
    help="The bundle's format.",
)
@click.option("--max-nodes", type=click.IntRange(1), default=25, show_default=True, help="The nodes in the bundle.")
@click.option(
    "--max-input-bytes", "limit", type=click.IntRange(1), default=16 * MIB, show_default=True, help="The largest input."
)
@verb
def command(
    call: Call, file: BinaryIO, output: str | None, export_format: Format, max_nodes: int, limit: int, **scope: str
) -> None:
    """Store a conversation, and write a checkpoint and a bundle of it.

    FILE, or standard input, is JSON: {project, agent_id, session_id, messages: [{role, content, timestamp,
    message_id}]}. Running it again adds only the new messages.
    """
    data = file.read(limit + 1)
    if len(data) > limit:
        raise WaggleError(f"the input is larger than {limit:,} bytes", "raise --max-input-bytes")
    handoff = replace(read_handoff(data), **{name: value for name, value in scope.items() if value})
    export = Export(output or call.settings.new_export(""), usual_recipients=usual_recipients(call.settings))
    done = ingest_handoff(call.workspace, handoff, export, format=export_format, max_nodes=max_nodes)
    call.report(lambda: import_payloads.handoff(done), lambda: exchange.handoff(done))
