"""The command that runs one of Waggle's hooks: writing it for a shell, and recognising it in a config."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import PurePath, PureWindowsPath

from msgspec import Struct

from waggle_cli.clients.servers import is_waggle

_LEGACY_SCRIPT = re.compile(r"waggle[/\\.]hooks[/\\.]claude_code[/\\.](?:pre_response|post_response|pre_compact)\b")
_ASSIGNMENT = re.compile(r"(WAGGLE_\w+)=(.*)", re.DOTALL)
_HOME = re.compile(r"^\$(?:HOME|\{HOME\})(?=/)")
_PLAIN_WORD = re.compile(r"[\w/:.=-]+")  # means the same to sh, cmd and PowerShell
_POWERSHELL_QUOTES = "'‘’‚‛"
_POWERSHELL_WORD = re.compile(rf"'((?:[^{_POWERSHELL_QUOTES}]|[{_POWERSHELL_QUOTES}]{{2}})*)'|(\S+)")


class HookCommand(Struct, frozen=True):
    program: str  # empty for a script of waggle-mcp 0.0.1
    settings: dict[str, str]


def arguments(client_key: str, settings: Mapping[str, str]) -> list[str]:
    """What follows `waggle hook EVENT`. Settings are options, since only sh can set a variable for one command."""
    return ["--client", client_key, *(word for item in sorted(settings.items()) for word in ("--set", "=".join(item)))]


def needs_powershell(program: PurePath, words: Sequence[str]) -> bool:
    """Whether this is a Windows command that must be quoted. Windows' shells do not agree on how."""
    return isinstance(program, PureWindowsPath) and not all(map(_PLAIN_WORD.fullmatch, [program.as_posix(), *words]))


def line(program: PurePath, words: Sequence[str]) -> str:
    """A line for sh, or on Windows for PowerShell. Where no word needs quotes, every shell runs it."""
    if needs_powershell(program, words):
        return " ".join(["&", *map(_powershell_word, [program.as_posix(), *words])])
    return " ".join(word if _PLAIN_WORD.fullmatch(word) else shlex.quote(word) for word in [program.as_posix(), *words])


def parse_line(command: str) -> HookCommand | None:
    """Waggle's command in a line for a shell. A line that also does something else is its owner's."""
    if command.startswith("& "):
        found = _POWERSHELL_WORD.findall(command[2:])
        return parse([plain or re.sub(rf"([{_POWERSHELL_QUOTES}])\1", r"\1", quoted) for quoted, plain in found])
    try:
        words = shlex.split(command)
    except ValueError:  # waggle-mcp 0.0.1 does not quote paths, not even one with an apostrophe
        words = command.split()
    if {"&&", "||", "|", ";"} & set(words):
        return None
    variables = {}
    while words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
        variables[assignment[1]] = _HOME.sub("~", assignment[2])  # quoting it anew would stop $HOME expanding
        del words[0]
    parsed = HookCommand("", {}) if _LEGACY_SCRIPT.search(command) else parse(words)
    return parsed and HookCommand(parsed.program, variables | parsed.settings)


def parse(words: Sequence[str]) -> HookCommand | None:
    """Waggle's command in a program and its arguments."""
    if len(words) < 3 or not is_waggle(words[0]) or words[1] != "hook":
        return None
    options, values = words[3::2], words[4::2]
    if len(options) != len(values) or set(options) - {"--client", "--set"}:
        return None
    return HookCommand(words[0], {found[1]: found[2] for value in values if (found := _ASSIGNMENT.fullmatch(value))})


def _powershell_word(word: str) -> str:
    return word if _PLAIN_WORD.fullmatch(word) else "'" + re.sub(rf"([{_POWERSHELL_QUOTES}])", r"\1\1", word) + "'"
