"""Waggle's entry among a client's MCP servers: finding, writing and removing it in the text of a config."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePath, PureWindowsPath
from types import ModuleType
from typing import Any

from abhi.errors import WaggleError
from waggle_cli.clients import jsonc, jsonc_syntax, toml
from waggle_cli.clients.client import Client

SERVER_NAME = "waggle"

Entry = dict[str, Any]

_RUNNERS = ("uv", "uvx", "pipx")
_PACKAGE = re.compile(r"waggle-mcp(?:[@=\[].*)?")


def is_waggle(program: str) -> bool:
    return PureWindowsPath(program).name.lower().removesuffix(".exe") in ("waggle", "waggle-mcp")


def entries(client: Client, path: Path, text: str) -> dict[str, Entry]:
    """The entries that start Waggle on this machine, this one or waggle-mcp 0.0.1, under whatever name."""
    found = {name: _in_usual_form(client, entry) for name, entry in _servers(client, path, text).items()}
    return {name: entry for name, entry in found.items() if _starts_waggle(entry)}


def settings_of(entry: Entry) -> dict[str, str]:
    env = entry.get("env")
    return {key: str(value) for key, value in env.items() if key.startswith("WAGGLE_")} if isinstance(env, dict) else {}


def new_entry(program: PurePath, settings: Mapping[str, str]) -> Entry:
    return {"command": str(program), "args": ["serve"]} | ({"env": dict(settings)} if settings else {})


def register(
    client: Client, path: Path, text: str, program: PurePath, chosen: Mapping[str, str], inherited: Mapping[str, str]
) -> str:
    """Point Waggle's entries at `program`, or add one with the `inherited` settings. `chosen` ones go in all."""
    editor = editor_of(path)
    existing = entries(client, path, text)
    if not existing:
        if SERVER_NAME in _servers(client, path, text):
            raise WaggleError(f"its server named {SERVER_NAME!r} is remote or starts another program")
        entry = _in_clients_form(client, new_entry(program, {**inherited, **chosen})) | client.extra_fields
        return str(editor.put(text, (client.servers_key, SERVER_NAME), entry))

    # Field by field and under the old name, which keeps comments, settings and the tool permissions given to it.
    for name, entry in existing.items():
        place = (client.servers_key, name)
        start = {"command": str(program), "args": arguments(entry) if serves(entry) else ["serve"]}
        for key, value in _in_clients_form(client, start).items():
            text = editor.put(text, (*place, key), value)
        for key, value in client.extra_fields.items():
            text = editor.put(text, (*place, key), entry.get(key, value))
        for key, value in chosen.items():
            text = editor.put(text, (*place, client.env_key, key), value)
    return text


def unregister(client: Client, path: Path, text: str) -> str:
    for name in entries(client, path, text):
        text = editor_of(path).drop(text, (client.servers_key, name))
    return text


def serves(entry: Entry) -> bool:
    """Whether an entry runs `waggle serve`, with any options that its owner added."""
    return is_waggle(entry["command"]) and "serve" in arguments(entry)


def editor_of(path: Path) -> ModuleType:
    """The module that edits this kind of file: `toml` or `jsonc`."""
    return toml if path.suffix == ".toml" else jsonc


def _in_clients_form(client: Client, entry: Entry) -> Entry:
    entry = {client.env_key if key == "env" else key: value for key, value in entry.items()}
    if client.command_is_list:
        entry["command"] = [entry["command"], *entry.pop("args")]
    return entry


def _in_usual_form(client: Client, entry: Any) -> Any:
    """An entry with `command`, `args` and `env`, however the client spells them."""
    if not isinstance(entry, dict):
        return entry
    if client.command_is_list and isinstance(words := entry.get("command"), list) and words:
        entry = entry | {"command": words[0], "args": words[1:]}
    return entry | {"env": entry.get(client.env_key)}


def _servers(client: Client, path: Path, text: str) -> dict[str, Any]:
    if client.strict_json:
        jsonc_syntax.require_strict(text)
    servers = editor_of(path).get(text, (client.servers_key,))
    if not isinstance(servers, dict | None):
        raise WaggleError(f"{client.servers_key} does not map names to servers")
    return servers or {}


def arguments(entry: Entry) -> list[str]:
    listed = entry.get("args")
    return [str(argument) for argument in listed] if isinstance(listed, list) else []


def _starts_waggle(entry: object) -> bool:
    if not isinstance(entry, dict) or not isinstance(command := entry.get("command"), str):
        return False
    program = PureWindowsPath(command).stem.lower()
    # Through ssh or docker the memory lives elsewhere, so such an entry is not ours to repoint.
    if program in _RUNNERS or program.startswith("py"):
        return any(argument == "waggle.server" or _PACKAGE.fullmatch(argument) for argument in arguments(entry))
    return is_waggle(command)
