import pytest

from waggle_cli.clients import catalog
from waggle_cli.clients.machine import Machine


def configs(key, machine):
    return [path.relative_to(machine.home).as_posix() for path in catalog.config_paths(catalog.named(key), machine)]


@pytest.mark.parametrize(
    ("platform", "folder"),
    [("linux", ".config"), ("darwin", "Library/Application Support"), ("win32", "AppData/Roaming")],
)
def test_each_system_has_its_own_application_folder(home, platform, folder):
    machine = Machine(home, platform, {})
    assert configs("Claude Desktop", machine) == [f"{folder}/Claude/claude_desktop_config.json"]
    assert configs("VS-Code", machine) == [f"{folder}/Code/User/mcp.json"]
    assert catalog.installed(machine) == []
    (home / folder / "Code" / "User").mkdir(parents=True)
    assert [client.key for client in catalog.installed(machine)] == ["vscode"]


def test_variables_move_the_folders(home):
    moved = {"CLAUDE_CONFIG_DIR": str(home / "c"), "CODEX_HOME": "~/x", "XDG_CONFIG_HOME": str(home / "xdg")}
    machine = Machine(home, "linux", moved | {"GEMINI_CLI_HOME": str(home / "g"), "COPILOT_HOME": str(home / "p")})
    assert configs("gemini", machine) == ["g/.gemini/settings.json"]
    assert configs("copilot", machine) == ["p/mcp-config.json"]
    assert configs("claude-code", machine) == ["c/.claude.json"]
    assert machine.path(catalog.CLAUDE_CODE.hooks.file) == home / "c" / "settings.json"
    assert configs("codex", machine) == ["x/config.toml"]
    assert configs("vscode", machine) == ["xdg/Code/User/mcp.json"]


def test_the_store_build_of_claude_desktop_is_found(home):
    folder = "AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude"
    (home / folder).mkdir(parents=True)
    assert configs("claude-desktop", Machine(home, "win32", {})) == [f"{folder}/claude_desktop_config.json"]


def test_antigravity_is_not_taken_for_gemini_cli(home):
    (home / ".gemini" / "antigravity").mkdir(parents=True)
    assert [client.key for client in catalog.installed(Machine(home, "linux", {}))] == ["antigravity"]
