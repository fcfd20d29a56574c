"""What `setup` and its reverse would change. Planning reads files and writes none."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath

import msgspec

from abhi.errors import WaggleError
from waggle_cli.clients import hook_entries, rules, servers
from waggle_cli.clients.catalog import CLAUDE_CODE, CLIENTS, Client, config_paths, former_paths, hooks_path
from waggle_cli.clients.edits import Edit, plan_edit, read_text
from waggle_cli.clients.machine import Machine
from waggle_cli.config import Settings, variable

HOOKS_TITLE = "Claude Code hooks"
RULES_TITLE = "Memory rules"

# The settings that say which memory is meant, with their defaults. Clients that differ in one share nothing.
_MEMORY_SETTINGS = {variable(name): getattr(Settings(), name) for name in ("db_path", "default_tenant_id", "model")}
# Hooks are not given the server's variables, yet must open the same memory and guard it in the same way.
_HOOK_SETTINGS = {
    *_MEMORY_SETTINGS,
    *map(variable, ("config", "project", "author", "model_dir", "checkpoint_dir")),
    *map(variable, ("keys_dir", "recipients", "trusted_keys", "require_signature")),
}


class Refusal(msgspec.Struct, frozen=True):
    """A file that is left alone, and why."""

    title: str
    path: Path
    cause: str


Step = Edit | Refusal


def plan_setup(
    machine: Machine,
    program: PurePath,
    clients: Sequence[Client],
    *,
    chosen: Mapping[str, str],
    hooks: bool = True,
    rules_file: Path | None = None,
) -> list[Step]:
    """Register `program` with some clients. `chosen` holds the WAGGLE_* settings that the user asked for."""
    steps: list[Step] = []
    for client in clients:
        known = _known_settings(client, machine)
        try:
            inherited = known[0] if known else shared_settings(machine, chosen)
        except WaggleError as error:
            steps.append(Refusal(client.title, config_paths(client, machine)[0], str(error)))
            continue
        register = partial(servers.register, client, program=program, chosen=chosen, inherited=inherited)
        steps += [_step(client.title, path, partial(register, path)) for path in _paths_to_update(client, machine)]
        if hooks and client is CLAUDE_CODE:
            settings = {key: value for key, value in {**inherited, **chosen}.items() if key in _HOOK_SETTINGS}
            install = partial(hook_entries.install, program=program, settings=settings)
            steps.append(_step(HOOKS_TITLE, hooks_path(machine), install))
    if rules_file:
        steps.append(_step(RULES_TITLE, rules_file, rules.add_rules, new_file_mode=0o644))
    return steps


def plan_removal(
    machine: Machine, clients: Iterable[Client], *, hooks: bool = True, rules_file: Path | None = None
) -> list[Step]:
    """Take out what `setup` put in, here or in waggle-mcp 0.0.1. The memory itself stays."""
    steps = [
        _step(client.title, path, partial(servers.unregister, client, path))
        for client in clients
        for path in config_paths(client, machine) + former_paths(client, machine)
    ]
    if hooks:
        steps.append(_step(HOOKS_TITLE, hooks_path(machine), hook_entries.uninstall))
    if rules_file:
        steps.append(_step(RULES_TITLE, rules_file, rules.remove_rules))
    return [step for step in steps if isinstance(step, Refusal) or step.changes]


def shared_settings(machine: Machine, chosen: Mapping[str, str]) -> dict[str, str]:
    """The settings that join a new client to the memory in use: the user's variables, or else the other clients'."""
    known = [settings for client in CLIENTS for settings in _known_settings(client, machine)]
    shared = {}
    for key, default in _MEMORY_SETTINGS.items():
        values = {_in_full(settings.get(key, default), machine) for settings in known}
        if value := chosen.get(key) or machine.variables.get(key):
            shared[key] = absolute(value) if key == "WAGGLE_DB_PATH" else value
        elif len(values) > 1:
            listed = ", ".join(sorted(values))
            raise WaggleError(f"the other clients differ in {key} ({listed}); set that variable to choose one")
        elif values - {_in_full(default, machine)}:
            shared[key] = values.pop()
    return shared


def absolute(database: str) -> str:
    """Clients start the server in a folder of their own choosing. Waggle expands `~` itself."""
    return database if database.startswith("~") else str(Path(database).absolute())


def _in_full(value: str, machine: Machine) -> str:
    return str(machine.home / value[2:]) if value.startswith(("~/", "~\\")) else value


def _known_settings(client: Client, machine: Machine) -> list[dict[str, str]]:
    """The settings of each entry that a client has for Waggle. A config that cannot be read has none."""
    known = [
        servers.settings_of(entry)
        for path in config_paths(client, machine) + former_paths(client, machine)
        for entry in _readable_entries(client, path)
    ]
    if client is CLAUDE_CODE and not known:
        with suppress(WaggleError):
            known = list(filter(None, [hook_entries.settings_in(read_text(hooks_path(machine)))]))
    return known


def _readable_entries(client: Client, path: Path) -> list[servers.Entry]:
    try:
        return list(servers.entries(client, path, read_text(path)).values())
    except WaggleError:
        return []  # the step for that file reports it


def _paths_to_update(client: Client, machine: Machine) -> list[Path]:
    former = [path for path in former_paths(client, machine) if _readable_entries(client, path)]
    return config_paths(client, machine) + former


def _step(title: str, path: Path, rewrite: Callable[[str], str], new_file_mode: int = 0o600) -> Step:
    try:
        return plan_edit(title, path, rewrite, new_file_mode)
    except WaggleError as error:
        return Refusal(title, path, str(error))
