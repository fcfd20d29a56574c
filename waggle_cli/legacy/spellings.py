"""How waggle-mcp 0.0.1 spelled things. Each row rewrites the arguments into today's; none is a second command."""

from typing import NamedTuple

import click

from abhi.errors import WaggleError

COMMANDS = {
    "export": ["commit", "--to-export-dir"],
    "export-graph-backup": ["commit", "--format", "backup"],
    "import-graph-backup": ["pull"],
    "validate": ["fsck"],
    "inspect": ["show"],
    "query": ["grep"],
    "load-chunks": ["grep"],
    "clear-session": ["clear"],
    "clear-project": ["clear"],
    "clear-all": ["clear", "--all"],
    "view-graph": ["edit-graph"],
    "ui": ["edit-graph"],
}

RETIRED = {"backfill-windows": "a node gets its context window when it is stored, and recall needs none"}


class Flag(NamedTuple):
    takes_value: bool
    position: int | None = None  # the value becomes the argument at this place
    becomes: tuple[str, ...] = ()
    renamed: str = ""  # the value goes to this option
    note: str = ""  # the flag has no effect any more, for this reason
    refusal: str = ""  # the flag cannot be honoured; do this instead


_FIRST, _SECOND = Flag(True, position=0), Flag(True, position=1)
_DRIVE = "Waggle does not sign in to Google Drive: keep the file in a folder that Drive syncs, and give its path"
FLAGS = {
    "fsck": {"--input": _FIRST},
    "show": {"--input": _FIRST},
    "diff": {"--file-a": _FIRST, "--file-b": _SECOND},
    "merge": {"--left": _FIRST, "--right": _SECOND},
    "grep": {
        "--query-text": Flag(True, position=0, becomes=("--as-query",)),
        "--input": _SECOND,
        "--query-id": Flag(True, refusal="no file holds saved queries: give the query itself"),
        "--chunk-id": Flag(True, note="the whole file is searched"),
    },
    "pull": {
        "--input": _FIRST,
        "--namespace": Flag(True, note="ids are kept, since a pull never overwrites"),
        "--read-only": Flag(False, note="pulled records can be edited, and history keeps what they were"),
        "--reembed-on-mismatch": Flag(False),  # always so
        "--folder-id": Flag(True, refusal=_DRIVE),
        "--download-path": Flag(True, note="the file is read where it is"),
        "--merged-output": Flag(True, refusal="pull, then run `waggle commit -o FILE`"),
        "--client-secret-path": Flag(True),
        "--token-path": Flag(True),
        "--open-browser": Flag(False),
        "--no-open-browser": Flag(False),
    },
}
FLAGS["import"] = FLAGS["pull"]
FLAGS["import-markdown-vault"] = FLAGS["export-markdown-vault"] = {"--root-path": _FIRST}
FLAGS["export-context-bundle"] = {"--output-path": Flag(True, renamed="--output")}
FLAGS["ingest-transcript-handoff"] = FLAGS["export-context-bundle"] | {"--input": _FIRST}

VALUES = {"skip-existing": "prefer_left", "overwrite": "prefer_right", "branch": "contradict"}  # of --merge-strategy


def translate(arguments: list[str]) -> list[str]:
    if arguments[0] in RETIRED:
        raise WaggleError(f"{arguments[0]} is no longer needed", RETIRED[arguments[0]])
    name, *kept = COMMANDS.get(arguments[0], arguments[:1])
    placed: dict[int, str] = {}
    rest = iter(arguments[1:])
    for argument in rest:
        spelling, equals, value = argument.partition("=")
        flag = FLAGS.get(name, {}).get(spelling)
        if flag is None:
            kept += [argument, *rest] if argument == "--" else [argument]
            continue
        value = next(rest, "") if flag.takes_value and not equals else value
        if flag.takes_value and not value:
            continue  # the reference's default
        if flag.refusal:
            raise WaggleError(f"{spelling} is not supported", flag.refusal)
        if flag.note:
            click.echo(f"note: {spelling} has no effect: {flag.note}", err=True)
        if flag.position is not None:
            placed[flag.position] = value
        kept += (flag.renamed, value) if flag.renamed else flag.becomes
    if name == "grep" and placed.keys() == {1}:
        if arguments[0] == "load-chunks":
            placed[0] = "FIND nodes"
        elif all(argument.startswith("-") for argument in kept):  # or the file's name would become the pattern
            raise WaggleError("there is nothing to search for", "give --query-text TEXT")
    if placed.keys() == {0} and not placed[0].startswith("-"):
        return [name, placed[0], *kept]  # before any argument that was given without a flag
    # `--` keeps a value that starts with a dash from being read as an option.
    return [name, *kept, *(["--"] if placed and "--" not in kept else []), *(placed[at] for at in sorted(placed))]
