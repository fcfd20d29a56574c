"""Waggle's hooks in the text of Claude Code's settings."""

import re
import shlex
from collections.abc import Mapping
from pathlib import PurePath

import msgspec

from abhi.errors import WaggleError
from waggle_cli.clients import jsonc, jsonc_syntax
from waggle_cli.clients.servers import is_waggle

EVENTS = {
    "SessionStart": "session-start",
    "UserPromptSubmit": "user-prompt-submit",
    "Stop": "stop",
    "PreCompact": "pre-compact",
}
TIMEOUT_SECONDS = 10  # a backstop: the hooks keep to half of it

_REFERENCE_SCRIPT = re.compile(r"waggle[/\\.]hooks[/\\.]claude_code[/\\.](?:pre_response|post_response|pre_compact)\b")
_ASSIGNMENT = re.compile(r"(WAGGLE_\w+)=(.*)", re.DOTALL)
_HOME = re.compile(r"^\$(?:HOME|\{HOME\})(?=/)")


class Hook(msgspec.Struct, frozen=True):
    """One of Waggle's hooks. `program` is empty for a script of waggle-mcp 0.0.1."""

    event: str
    group: int
    index: int
    program: str
    settings: dict[str, str]


def command_line(program: PurePath, event: str, settings: Mapping[str, str]) -> str:
    """A line for sh. On Windows Claude Code runs it in Git Bash, which needs forward slashes."""
    assignments = [f"{key}={shlex.quote(value)}" for key, value in sorted(settings.items())]
    return " ".join([*assignments, shlex.quote(program.as_posix()), "hook", EVENTS[event]])


def hooks_in(text: str) -> list[Hook]:
    jsonc_syntax.require_strict(text)
    events = jsonc.get(text, ("hooks",))
    if not isinstance(events, dict | None):
        raise WaggleError("hooks does not map events to lists")
    found = []
    for event, groups in (events or {}).items():
        for group_index, group in enumerate(groups if isinstance(groups, list) else []):
            handlers = group.get("hooks") if isinstance(group, dict) else None
            for index, handler in enumerate(handlers if isinstance(handlers, list) else []):
                if isinstance(handler, dict) and (parsed := _parse(str(handler.get("command")))):
                    found.append(Hook(event, group_index, index, *parsed))
    return found


def settings_in(text: str) -> dict[str, str]:
    return {key: value for hook in hooks_in(text) for key, value in hook.settings.items()}


def install(text: str, program: PurePath, settings: Mapping[str, str]) -> str:
    """Leave one hook of ours on each event. Those already there keep their place and their other settings."""
    settings = {**settings_in(text), **settings}
    for event in EVENTS:
        command = command_line(program, event, settings)
        ours = [hook for hook in hooks_in(text) if hook.event == event]
        for surplus in reversed(ours[1:]):
            text = _drop(text, surplus)
        if ours:
            text = jsonc.put(text, ("hooks", event, ours[0].group, "hooks", ours[0].index, "command"), command)
        else:
            groups = jsonc.get(text, ("hooks", event))
            group = {"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]}
            text = jsonc.put(text, ("hooks", event, len(groups) if isinstance(groups, list) else 0), group)
    return text


def uninstall(text: str) -> str:
    for hook in reversed(hooks_in(text)):
        text = _drop(text, hook)
    return text


def _drop(text: str, hook: Hook) -> str:
    """Remove a hook, and the group, event and section that it leaves empty."""
    group = ("hooks", hook.event, hook.group)
    if len(jsonc.get(text, (*group, "hooks"))) > 1:
        return jsonc.drop(text, (*group, "hooks", hook.index))
    text = jsonc.drop_if_empty(jsonc.drop(text, group), ("hooks", hook.event))
    return jsonc.drop_if_empty(text, ("hooks",))


def _parse(command: str) -> tuple[str, dict[str, str]] | None:
    """The program and settings of a command of ours. One that also does something else is its owner's."""
    try:
        words = shlex.split(command)
    except ValueError:  # waggle-mcp 0.0.1 does not quote paths, not even one with an apostrophe
        words = command.split()
    if {"&&", "||", "|", ";"} & set(words):
        return None
    settings = {}
    while words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
        settings[assignment[1]] = _HOME.sub("~", assignment[2])  # quoting it anew would stop $HOME expanding
        del words[0]
    if _REFERENCE_SCRIPT.search(command):
        return "", settings
    if len(words) == 3 and is_waggle(words[0]) and words[1] == "hook":
        return words[0], settings
    return None
