"""The values that a client needs beside the server's entry and the hooks, such as the approval of tools by name."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from abhi.errors import WaggleError
from waggle_cli.clients import jsonc, jsonc_syntax, servers
from waggle_cli.clients.catalog import RECALL_TOOLS, REMEMBER_TOOLS, config_paths
from waggle_cli.clients.client import Client, ClientSetting
from waggle_cli.clients.edits import read_text
from waggle_cli.clients.machine import Machine


def wanted(client: Client, machine: Machine, *, approve: bool) -> dict[Path, list[ClientSetting]]:
    """A client's settings by file, with the names of its Waggle servers and of the tools filled in."""
    by_file: dict[Path, list[ClientSetting]] = {}
    for config in config_paths(client, machine):
        for setting in (*client.settings, *(_approvals(client, config) if approve else ())):
            by_file.setdefault(machine.path(setting.file) if setting.file else config, []).append(setting)
    return by_file


def is_set(path: Path, text: str, setting: ClientSetting) -> bool:
    """Whether the file has the setting, or a value of the user's own in its place."""
    found = servers.editor_of(path).get(text, setting.keys)
    if not setting.in_list or found is None:
        return found is not None
    if not isinstance(found, list):
        raise WaggleError(f"{'.'.join(setting.keys)} is not a list")
    return setting.value in found


def add(client: Client, path: Path, settings: list[ClientSetting], text: str) -> str:
    editor = servers.editor_of(path)
    if client.strict_json:
        jsonc_syntax.require_strict(text)
    for setting in settings:
        if is_set(path, text, setting):
            continue
        items = (editor.get(text, setting.keys) or []) if setting.in_list else None
        if items is None:
            text = editor.put(text, setting.keys, setting.value)
        elif editor is jsonc and items:  # an item at a time, which keeps the list's comments and layout
            text = jsonc.put(text, (*setting.keys, len(items)), setting.value)
        else:
            text = editor.put(text, setting.keys, [*items, setting.value])
    return text


def remove(path: Path, settings: list[ClientSetting], text: str) -> str:
    """Take out the values that are still as `add` wrote them, and the lists and objects that this leaves empty."""
    editor = servers.editor_of(path)
    for setting in settings:
        found = editor.get(text, setting.keys)
        if found == ([setting.value] if setting.in_list else setting.value):
            text = editor.drop(text, setting.keys)
            for depth in reversed(range(1, len(setting.keys))) if editor is jsonc else ():
                if jsonc.get(text, setting.keys[:depth]) == {}:
                    text = jsonc.drop_if_empty(text, setting.keys[:depth])
        elif setting.in_list and isinstance(found, list) and setting.value in found:
            if editor is jsonc:
                text = jsonc.drop(text, (*setting.keys, found.index(setting.value)))
            else:
                text = editor.put(text, setting.keys, [item for item in found if item != setting.value])
    return text


def _approvals(client: Client, config: Path) -> Iterator[ClientSetting]:
    if not (approval := client.approval):
        return
    names = [servers.SERVER_NAME]
    with suppress(WaggleError):  # the step for that file reports it
        names = list(servers.entries(client, config, read_text(config))) or names
    for server in names:
        for tool in (*RECALL_TOOLS, *REMEMBER_TOOLS):
            keys = tuple(_filled(key, server, tool) for key in approval.keys)
            yield replace(approval, keys=keys, value=_filled(approval.value, server, tool))


def _filled(value: Any, server: str, tool: str) -> Any:
    if isinstance(value, dict):
        return {key: _filled(inner, server, tool) for key, inner in value.items()}
    return value.format(server=server, tool=tool) if isinstance(value, str) else value
