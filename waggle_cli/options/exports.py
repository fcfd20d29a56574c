"""The options of every command that writes a memory file."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import click

from abhi.sharing.options import Export
from waggle_cli.config import Settings
from waggle_cli.options import keys
from waggle_cli.options.common import Call, F, together, unlocking

_NEEDS = {"project": "project", "session": "session_id", "since-date": "since"}
_FLAGS = {"project": "--project", "session_id": "--session-id", "since": "--since-date"}

_protecting = partial(click.option, callback=keys.refuse_empty)


def _one_project(context: click.Context, parameter: click.Parameter, value: str | None) -> Any:
    if value == "*":  # other commands take it for every project, and here it would match none
        raise click.BadParameter("name one project, or leave it out")
    return keys.refuse_empty(context, parameter, value)


narrowing = together(
    click.option("--project", callback=_one_project, help="Only this project."),
    _protecting("--agent-id", help="Only this agent's records."),
    _protecting("--session-id", help="Only this conversation."),
    _protecting("--since-date", "since", metavar="DATE", help="Only records changed since then (UTC)."),
    click.option("--transcripts/--no-transcripts", default=None, help="Whether conversation turns go in."),
)
with_vectors = click.option(
    "--include-embeddings/--no-include-embeddings", "embeddings", default=None, help="Whether vectors go in."
)
choosing = together(
    narrowing,
    click.option(
        "--scope",
        type=click.Choice(["all", *_NEEDS], case_sensitive=False),
        help="`all` writes every project, even in a git work tree or over a narrower file.",
    ),
    click.option(
        "--for",
        "readers",
        type=click.Choice(["me", "others"], case_sensitive=False),
        help="Who reads it. Others get only reviewed nodes, as a file in a git work tree does by default.",
    ),
    click.option("--decrypt", is_flag=True, help="Write plaintext, even where the output would be encrypted."),
    click.option("--force", is_flag=True, help="Write it even with secrets in it, and allow those from now on."),
)
redacting = _protecting(
    "--redact", metavar="REGEX", multiple=True, help="Take matching text out of every field. Repeat for more."
)


def _exporting(formats: dict[str, str]) -> Callable[[F], F]:
    return together(
        click.option(
            "-o", "--output", type=click.Path(allow_dash=True), help="The file to write, or - for standard output."
        ),
        click.option(
            "--format", type=click.Choice(list(formats), case_sensitive=False), help=f"{', '.join(formats.values())}."
        ),
        choosing,
        with_vectors,
        redacting,
        click.option("--encrypt", is_flag=True, help="Encrypt to a passphrase."),
        _protecting(
            "--recipient", "recipients", metavar="KEY", multiple=True, help="Encrypt to a public key, or a key's name."
        ),
        unlocking,
        click.option("--sign", is_flag=True, help="Sign with this machine's identity."),
        _protecting("--sign-as", metavar="NAME", help="Sign with this identity."),
        click.option("--overwrite", is_flag=True, help="Keep nothing of the file, even work that is not pulled yet."),
        _protecting("--resend", metavar="ID", multiple=True, help="Send a change again that git took back; or `all`."),
    )


_FORMATS = {"abhi": "Schema 3 (the default)", "v2": "schema 2 for waggle-mcp 0.0.1", "backup": "a JSON backup"}
exporting = _exporting(_FORMATS)
committing = _exporting(_FORMATS | {"bundle": "a context bundle"})


def to_export(
    call: Call,
    output: str | None,
    scope: str | None,
    readers: str | None = None,
    *,
    of_files: bool = False,
    **options: Any,
) -> Export:
    """Build an `Export` from the options. With `of_files`, the project's name is the files', and is not looked up."""
    if scope in _NEEDS and not options.get(_NEEDS[scope]):
        raise click.UsageError(f"--scope {scope} needs {_FLAGS[_NEEDS[scope]]}")
    if not output:
        raise click.UsageError("say where to write the file, with -o FILE")
    if output == "-" and sys.stdout.isatty():
        raise click.UsageError("standard output is a terminal; give -o FILE, or redirect it")
    call.to_stderr = output == "-"
    if options.get("project") and not of_files:
        options["project"] = call.projects.to_send(options["project"])
    return Export(
        sys.stdout.buffer if output == "-" else output,
        everything=scope == "all",
        for_others=None if readers is None else readers == "others",
        passphrase=keys.chosen().get("passphrase"),
        usual_recipients=usual_recipients(call.settings),
        **options,
    )


def usual_recipients(settings: Settings) -> list[str]:
    return settings.recipients.replace(",", " ").split()


def default_output(settings: Settings, format: str | None) -> str:
    return str(settings.new_export({"backup": ".json", "bundle": ""}.get(format or "", ".abhi")))
