"""How each client is connected at present, for `doctor`."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from abhi.errors import WaggleError
from waggle_cli.clients import hook_entries, jsonc, servers
from waggle_cli.clients.catalog import CLAUDE_CODE, Client, config_paths, hooks_path
from waggle_cli.clients.edits import read_text
from waggle_cli.clients.machine import Machine
from waggle_cli.clients.plan import HOOKS_TITLE

State = Literal["connected", "missing", "outdated", "disabled", "unreadable"]

_REFERENCE = "it runs waggle-mcp 0.0.1"


class ClientStatus(msgspec.Struct, frozen=True):
    """The state of one entry. `command` and `settings` are how the client would start the server."""

    client: str
    title: str
    path: Path
    state: State
    detail: str = ""
    command: tuple[str, ...] = ()
    settings: dict[str, str] = {}

    @property
    def fix(self) -> str:
        if self.state == "connected":
            return ""
        if self.state == "disabled":
            return f"turn it on in {self.path}"
        setup = f"run `waggle setup --yes --clients {self.client}`"
        return f"correct {self.path}, then {setup}" if self.state == "unreadable" else setup


def inspect(machine: Machine, program: Path, clients: Iterable[Client], hooks: bool = True) -> list[ClientStatus]:
    connections: list[ClientStatus] = []
    for client in clients:
        for path in config_paths(client, machine):
            connections += _inspect_entries(client, path, program)
        if hooks and client is CLAUDE_CODE:
            connections.append(_inspect_hooks(hooks_path(machine), program))
    return connections


def _inspect_entries(client: Client, path: Path, program: Path) -> Iterator[ClientStatus]:
    try:
        entries = servers.entries(client, path, read_text(path))
    except WaggleError as error:
        yield ClientStatus(client.key, client.title, path, "unreadable", str(error))
        return
    if not entries:
        yield ClientStatus(client.key, client.title, path, "missing", "it has no entry that starts Waggle")
    for entry in entries.values():
        detail = _fault(entry["command"], program) if servers.serves(entry) else "it does not run `waggle serve`"
        state: State = "outdated" if detail else "connected"
        if entry.get("disabled") is True or entry.get("enabled") is False:
            state, detail = "disabled", "the entry is turned off"
        command = (entry["command"], *servers.arguments(entry))
        yield ClientStatus(client.key, client.title, path, state, detail, command, servers.settings_of(entry))


def _inspect_hooks(path: Path, program: Path) -> ClientStatus:
    def connection(state: State, detail: str = "") -> ClientStatus:
        return ClientStatus(CLAUDE_CODE.key, HOOKS_TITLE, path, state, detail)

    try:
        text = read_text(path)
        hooks = hook_entries.hooks_in(text)
    except WaggleError as error:
        return connection("unreadable", str(error))
    for hook in hooks:
        if fault := _fault(hook.program, program) if hook.program else _REFERENCE:
            return connection("outdated", f"{hook.event}: {fault}")
    if absent := [event for event in hook_entries.EVENTS if all(hook.event != event for hook in hooks)]:
        return connection("outdated" if hooks else "missing", "there is no hook for " + ", ".join(absent))
    if jsonc.get(text, ("disableAllHooks",)) is True:
        return connection("disabled", "disableAllHooks is set")
    return replace(connection("connected"), settings=hook_entries.settings_in(text))


def _fault(command: str, program: Path) -> str:
    if not Path(command).is_absolute():
        return f"it looks for {command} on PATH, which a client may not share"
    if shutil.which(command) is None:
        return f"{command} is gone or cannot be run"
    if Path(command).resolve().parent != program.resolve().parent:
        return f"it runs another installation, {command}"
    return ""
