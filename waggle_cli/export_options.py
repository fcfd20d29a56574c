"""The options of every command that writes a memory file."""

import sys
from typing import Any

import click

from abhi.verbs.outputs import Export
from waggle_cli.options import Call, together

_NEEDS = {"project": "project", "session": "session_id", "since-date": "since"}
_FLAGS = {"project": "--project", "session_id": "--session-id", "since": "--since-date"}

exporting = together(
    click.option(
        "-o", "--output", type=click.Path(allow_dash=True), help="The file to write, or - for standard output."
    ),
    click.option(
        "--format",
        type=click.Choice(["abhi", "v2", "backup"], case_sensitive=False),
        help="Schema 3 (the default), schema 2 for waggle-mcp 0.0.1, or a JSON backup.",
    ),
    click.option("--project", help="Only this project."),
    click.option("--agent-id", help="Only this agent's records."),
    click.option("--session-id", help="Only this conversation."),
    click.option("--since-date", "since", metavar="DATE", help="Only records changed since then (UTC)."),
    click.option(
        "--scope",
        type=click.Choice(["all", *_NEEDS], case_sensitive=False),
        help="`all` writes every project, even in a git work tree or over a narrower file.",
    ),
    click.option("--transcripts/--no-transcripts", default=None, help="Whether conversation turns go in."),
    click.option(
        "--include-embeddings/--no-include-embeddings", "embeddings", default=None, help="Whether vectors do."
    ),
    click.option("--overwrite", is_flag=True, help="Replace a file that holds work this machine has not pulled."),
)


def to_export(call: Call, output: str | None, scope: str | None, **options: Any) -> Export:
    options = {name: value for name, value in options.items() if value != ""}
    if scope in _NEEDS and not options.get(_NEEDS[scope]):
        raise click.UsageError(f"--scope {scope} needs {_FLAGS[_NEEDS[scope]]}")
    if not output:
        raise click.UsageError("say where to write the file, with -o FILE")
    if output == "-" and sys.stdout.isatty():
        raise click.UsageError("standard output is a terminal; give -o FILE, or redirect it")
    call.to_stderr = output == "-"
    return Export(sys.stdout.buffer if output == "-" else output, everything=scope == "all", **options)
