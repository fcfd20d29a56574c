"""What `import --list` shows: the formats, and the places where other tools keep memory on this machine."""

import os
from pathlib import Path

from msgspec import Struct

from abhi.exchange.readers.formats import FORMATS
from waggle_cli.clients.machine import Machine
from waggle_cli.config import Settings
from waggle_cli.project import of_folder


class Place(Struct, frozen=True):
    holds: str
    path: str


class Known(Struct, frozen=True):
    formats: list[str]
    found: list[Place]


def project_of(settings: Settings, folder: str) -> str:
    """The project that a hook gives a transcript: the configured one, or its folder's repository if that is here."""
    if settings.project:
        return settings.project_for(None)
    path = Path(folder)
    is_local = path.is_absolute() and not path.drive.startswith("\\")  # a file must not make us call a network share
    return of_folder(path.resolve()) if is_local and os.path.isdir(path) else ""  # noqa: PTH112 - never raises


def known() -> Known:
    at = Machine.current().paths
    rules = at("CLAUDE/CLAUDE.md") + at("CODEX/AGENTS.md") + at("~/.gemini/GEMINI.md")
    rules += [Path(name).absolute() for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md", ".cursorrules")]
    places = {
        "Claude Code transcripts": at("CLAUDE/projects"),
        "Codex transcripts": at("CODEX/sessions") + at("CODEX/archived_sessions"),
        "MCP memory": [Path(os.environ.get("MEMORY_FILE_PATH") or "memory.jsonl").absolute()],
        "Rules and notes": rules,
    }
    found = [Place(holds, str(path)) for holds, paths in places.items() for path in paths if path.exists()]
    return Known([format.title for format in FORMATS], found)
