"""The options of every command that writes a memory file."""

import sys
from functools import partial
from typing import Any

import click

from abhi.verbs.export import Export
from waggle_cli import key_options
from waggle_cli.config import Settings
from waggle_cli.options import Call, together, unlocking

_NEEDS = {"project": "project", "session": "session_id", "since-date": "since"}
_FLAGS = {"project": "--project", "session_id": "--session-id", "since": "--since-date"}

_protecting = partial(click.option, callback=key_options.refuse_empty)

exporting = together(
    click.option(
        "-o", "--output", type=click.Path(allow_dash=True), help="The file to write, or - for standard output."
    ),
    click.option(
        "--format",
        type=click.Choice(["abhi", "v2", "backup"], case_sensitive=False),
        help="Schema 3 (the default), schema 2 for waggle-mcp 0.0.1, or a JSON backup.",
    ),
    _protecting("--project", help="Only this project."),
    _protecting("--agent-id", help="Only this agent's records."),
    _protecting("--session-id", help="Only this conversation."),
    _protecting("--since-date", "since", metavar="DATE", help="Only records changed since then (UTC)."),
    click.option(
        "--scope",
        type=click.Choice(["all", *_NEEDS], case_sensitive=False),
        help="`all` writes every project, even in a git work tree or over a narrower file.",
    ),
    click.option("--transcripts/--no-transcripts", default=None, help="Whether conversation turns go in."),
    click.option(
        "--include-embeddings/--no-include-embeddings", "embeddings", default=None, help="Whether vectors do."
    ),
    _protecting(
        "--redact", metavar="REGEX", multiple=True, help="Take matching text out of every field. Repeat for more."
    ),
    click.option("--encrypt", is_flag=True, help="Encrypt to a passphrase."),
    _protecting(
        "--recipient", "recipients", metavar="KEY", multiple=True, help="Encrypt to a public key, or a key's name."
    ),
    click.option("--decrypt", is_flag=True, help="Write plaintext, even from or over an encrypted file."),
    unlocking,
    click.option("--sign", is_flag=True, help="Sign with this machine's identity."),
    _protecting("--sign-as", metavar="NAME", help="Sign with this identity."),
    click.option("--force", is_flag=True, help="Write it even with secrets in it, and allow those from now on."),
    click.option("--overwrite", is_flag=True, help="Replace a file that holds work this machine has not pulled."),
)


def to_export(call: Call, output: str | None, scope: str | None, **options: Any) -> Export:
    if scope in _NEEDS and not options.get(_NEEDS[scope]):
        raise click.UsageError(f"--scope {scope} needs {_FLAGS[_NEEDS[scope]]}")
    if not output:
        raise click.UsageError("say where to write the file, with -o FILE")
    if output == "-" and sys.stdout.isatty():
        raise click.UsageError("standard output is a terminal; give -o FILE, or redirect it")
    call.to_stderr = output == "-"
    return Export(
        sys.stdout.buffer if output == "-" else output,
        everything=scope == "all",
        passphrase=key_options.chosen().get("passphrase"),
        usual_recipients=usual_recipients(call.settings),
        **options,
    )


def usual_recipients(settings: Settings) -> list[str]:
    return settings.recipients.replace(",", " ").split()


def default_output(settings: Settings, format: str | None) -> str:
    return str(settings.new_export(".json" if format == "backup" else ".abhi"))
