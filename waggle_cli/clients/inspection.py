"""How each client is connected at present, for `doctor`."""

import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from abhi.errors import WaggleError
from waggle_cli.clients import extra_settings, hook_entries, jsonc, servers
from waggle_cli.clients.catalog import config_paths, named
from waggle_cli.clients.client import Client, Hooks
from waggle_cli.clients.edits import read_text
from waggle_cli.clients.machine import Machine
from waggle_cli.clients.plan import hooks_title

State = Literal["connected", "missing", "outdated", "disabled", "untrusted", "unreadable"]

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
        if self.state == "untrusted":
            return named(self.client).last_step
        setup = f"run `waggle setup --yes --clients {self.client}`"
        return f"correct {self.path}, then {setup}" if self.state == "unreadable" else setup


def inspect(machine: Machine, program: Path, clients: Iterable[Client], hooks: bool = True) -> list[ClientStatus]:
    connections: list[ClientStatus] = []
    for client in clients:
        entries = [one for path in config_paths(client, machine) for one in _inspect_entries(client, path, program)]
        connections += entries
        if any(entry.state == "connected" for entry in entries):
            connections += _inspect_extra_settings(client, machine)
        if hooks and client.hooks:
            connections.append(_inspect_hooks(client, client.hooks, machine, program))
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


def _inspect_extra_settings(client: Client, machine: Machine) -> Iterator[ClientStatus]:
    title = f"{client.title} tools"
    for path, settings in extra_settings.wanted(client, machine, approve=True).items():
        try:
            text = read_text(path)
            if not all(extra_settings.is_set(path, text, setting) for setting in settings):
                detail = (
                    "it asks before it recalls or stores, or does not wait for them, so a headless run may do neither"
                )
                yield ClientStatus(client.key, title, path, "missing", detail)
        except WaggleError as error:
            yield ClientStatus(client.key, title, path, "unreadable", str(error))


def _inspect_hooks(client: Client, hooks: Hooks, machine: Machine, program: Path) -> ClientStatus:
    path = machine.path(hooks.file)

    def status(state: State, detail: str = "") -> ClientStatus:
        return ClientStatus(client.key, hooks_title(client), path, state, detail)

    try:
        text = read_text(path)
        installed = hook_entries.hooks_in(client, text)
        turned_off = hooks.off_switch and jsonc.get(text, hooks.off_switch[0]) is hooks.off_switch[1]
    except WaggleError as error:
        return status("unreadable", str(error))
    for hook in installed:
        if fault := _fault(hook.command.program, program) if hook.command.program else _REFERENCE:
            return status("outdated", f"{hook.event}: {fault}")
    if absent := [event for event in hooks.events if all(hook.event != event for hook in installed)]:
        return status("missing", "there is no hook for " + ", ".join(absent) if installed else "none is installed")
    if hooks.off_switch and turned_off:
        return status("disabled", f"{'.'.join(hooks.off_switch[0])} turns them off")
    if hooks.trust_table and not _are_trusted(installed, path, hooks.trust_table, config_paths(client, machine)[0]):
        return status("untrusted", "they wait to be trusted")
    return replace(status("connected"), settings=hook_entries.settings_in(client, text))


def _are_trusted(installed: list[hook_entries.InstalledHook], path: Path, table: tuple[str, ...], config: Path) -> bool:
    """Whether Codex lists each hook, as FILE:event_name:GROUP:HANDLER. It alone can tell if one has changed since."""
    try:
        listed = servers.editor_of(config).get(read_text(config), table) or {}
    except WaggleError:
        return False
    endings = (f"{path.name}:{_snake_case(hook.event)}:{hook.place[0]}:{hook.place[-1]}" for hook in installed)
    return all(any(key.endswith(ending) for key in listed) for ending in endings)


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()


def _fault(command: str, program: Path) -> str:
    if not Path(command).is_absolute():
        return f"it looks for {command} on PATH, which a client may not share"
    if shutil.which(command) is None:
        return f"{command} is gone or cannot be run"
    if Path(command).resolve().parent != program.resolve().parent:
        return f"it runs another installation, {command}"
    return ""
