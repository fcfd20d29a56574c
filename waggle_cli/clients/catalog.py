"""The clients that Waggle knows. To add one, add a row. `Machine.paths` explains the folder names."""

from pathlib import Path

import msgspec

from abhi.errors import WaggleError
from waggle_cli.clients.machine import Machine


class Client(msgspec.Struct, frozen=True, kw_only=True):
    key: str
    title: str
    configs: tuple[str, ...]  # the usual place first, then those of other builds
    former_configs: tuple[str, ...] = ()  # where waggle-mcp 0.0.1 wrote, though the client reads elsewhere
    signs: tuple[str, ...] = ()  # paths that show it is installed; by default, the folders of its configs
    program: str = ""
    servers_key: str = "mcpServers"
    extra_fields: dict[str, str | int] = {}
    strict_json: bool = False  # it ignores a whole file for one comment or trailing comma


CLAUDE_CODE = Client(
    key="claude-code",
    title="Claude Code",
    configs=("CLAUDE_STATE/.claude.json",),
    signs=("CLAUDE/", "CLAUDE_STATE/.claude.json"),
    program="claude",
    extra_fields={"type": "stdio"},
    strict_json=True,
)
CLIENTS = (
    CLAUDE_CODE,
    Client(
        key="claude-desktop",
        title="Claude Desktop",
        configs=(
            "APP/Claude/claude_desktop_config.json",
            "LOCAL/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json",
        ),
        former_configs=("~/.config/claude/claude_desktop_config.json",),
    ),
    Client(
        key="codex",
        title="Codex",
        configs=("CODEX/config.toml",),
        program="codex",
        servers_key="mcp_servers",
        extra_fields={"startup_timeout_sec": 30, "tool_timeout_sec": 300},
    ),
    Client(
        key="cursor", title="Cursor", configs=("~/.cursor/mcp.json",), program="cursor", extra_fields={"type": "stdio"}
    ),
    Client(
        key="gemini",
        title="Gemini CLI",
        configs=("~/.gemini/settings.json",),
        signs=("~/.gemini/settings.json",),  # Antigravity makes the folder too
        program="gemini",
    ),
    Client(
        key="antigravity",
        title="Antigravity",
        configs=("~/.gemini/config/mcp_config.json", "~/.gemini/antigravity/mcp_config.json"),
        program="antigravity",
    ),
    Client(
        key="vscode",
        title="VS Code",
        configs=("APP/Code/User/mcp.json", "APP/Code - Insiders/User/mcp.json"),
        program="code",
        servers_key="servers",
        extra_fields={"type": "stdio"},
    ),
    Client(
        key="windsurf",
        title="Windsurf",
        configs=("~/.codeium/windsurf/mcp_config.json", "CONFIG/devin/mcp_config.json"),
        program="windsurf",
    ),
)


def installed(machine: Machine) -> list[Client]:
    return [client for client in CLIENTS if _is_installed(client, machine)]


def named(name: str) -> Client:
    """The client with this key or title, however it is spaced or capitalised."""
    for client in CLIENTS:
        if _letters(name) in (_letters(client.key), _letters(client.title)):
            return client
    raise WaggleError(f"unknown client {name!r}", "choose from " + ", ".join(client.key for client in CLIENTS))


def config_paths(client: Client, machine: Machine) -> list[Path]:
    """The config of each build that is there, or else the usual one."""
    paths = _paths(client.configs, machine)
    return [path for path in paths if path.parent.is_dir()] or paths[:1]


def former_paths(client: Client, machine: Machine) -> list[Path]:
    return [path for path in _paths(client.former_configs, machine) if path.is_file()]


def hooks_path(machine: Machine) -> Path:
    return machine.paths("CLAUDE/settings.json")[0]


def _is_installed(client: Client, machine: Machine) -> bool:
    signs = _paths(client.signs, machine) or [path.parent for path in _paths(client.configs, machine)]
    found = any(sign.exists() for sign in signs + former_paths(client, machine))
    return found or (bool(client.program) and machine.has_program(client.program))


def _paths(templates: tuple[str, ...], machine: Machine) -> list[Path]:
    return [path for template in templates for path in machine.paths(template)]


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
