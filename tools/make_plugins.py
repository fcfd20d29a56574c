"""Write the plugins' manifests and hooks from the client catalog, and Gemini CLI's copies of the skills.

python -m tools.make_plugins
"""

import json
from pathlib import Path

import tomlkit
import yaml

from abhi import __version__
from waggle_cli.clients import catalog, hook_entries

ROOT = Path(__file__).parents[1]
ABOUT = {"name": "waggle", "version": __version__, "description": "Long-term memory that is shared by your assistants."}
SERVERS = {"mcpServers": {"waggle": {"command": "waggle", "args": ["serve"]}}}
COMMANDS = ("remember", "recall", "review")


def hooks_file(client_key: str) -> dict[str, object]:
    hooks = catalog.named(client_key).hooks
    assert hooks
    return {
        "hooks": {
            event: [
                hook_entries.new_entry(
                    hooks, event, {"command": f"waggle hook {hook} --client {client_key} --via plugin"}
                )
            ]
            for event, hook in hooks.events.items()
        }
    }


def skill(name: str) -> str:
    return (ROOT / "plugins" / "waggle" / "skills" / name / "SKILL.md").read_text(encoding="utf-8")


def gemini_command(name: str) -> str:
    _, front_matter, body = skill(name).split("---\n", 2)
    prompt = tomlkit.string(body, multiline=True)
    return tomlkit.dumps({"description": yaml.safe_load(front_matter)["description"], "prompt": prompt})


def files() -> dict[str, str]:
    """The text of each generated file, by its path in the repository."""
    listed = {"name": "waggle", "source": "./plugins/waggle", "description": ABOUT["description"]}
    documents = {
        ".claude-plugin/marketplace.json": {
            "name": "waggle",
            "description": ABOUT["description"],
            "owner": {"name": "Waggle"},
            "plugins": [listed],
        },
        "plugins/waggle/.claude-plugin/plugin.json": ABOUT | {"hooks": "./hooks/claude-code.json"},
        "plugins/waggle/.codex-plugin/plugin.json": ABOUT
        | {"hooks": "./hooks/codex.json", "skills": "./skills/", "mcpServers": "./codex-mcp.json"},
        "plugins/waggle/.mcp.json": SERVERS,
        "plugins/waggle/codex-mcp.json": {
            "mcpServers": {"waggle": SERVERS["mcpServers"]["waggle"] | catalog.named("codex").extra_fields}
        },
        "plugins/waggle/hooks/claude-code.json": hooks_file("claude-code"),
        "plugins/waggle/hooks/codex.json": hooks_file("codex"),
        "plugins/gemini/gemini-extension.json": ABOUT | SERVERS,
        "plugins/gemini/hooks/hooks.json": hooks_file("gemini"),
    }
    return {
        **{path: json.dumps(document, indent=2) + "\n" for path, document in documents.items()},
        **{f"plugins/gemini/commands/waggle/{name}.toml": gemini_command(name) for name in COMMANDS},
        "plugins/gemini/skills/waggle-memory/SKILL.md": skill("memory").replace("name: memory", "name: waggle-memory"),
    }


if __name__ == "__main__":
    for name, text in files().items():
        (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / name).write_text(text, encoding="utf-8", newline="\n")
