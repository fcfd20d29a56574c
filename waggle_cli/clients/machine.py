"""The user's home, system and variables as one value, so that any system's paths can be worked out on any other."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path

import msgspec

from abhi.errors import WaggleError


class Machine(msgspec.Struct, frozen=True):
    home: Path
    platform: str  # as sys.platform
    variables: Mapping[str, str]

    @classmethod
    def current(cls) -> "Machine":
        return cls(Path.home(), sys.platform, dict(os.environ))

    @property
    def backup_folder(self) -> Path:
        return self.home / ".waggle" / "config-backups"

    def paths(self, template: str) -> list[Path]:
        """The paths that `folder/rest` stands for: none on a system without that folder, any number for a `*`."""
        name, _, rest = template.partition("/")
        folder = self._folders().get(name)
        if folder is None:
            return []
        if "*" not in rest:
            return [folder / rest]
        pattern, _, below = rest.partition("*/")
        return [match / below for match in sorted(folder.glob(pattern + "*"))]

    def path(self, template: str) -> Path:
        """The one path of a template whose folder every system has."""
        return self.paths(template)[0]

    def has_program(self, name: str) -> bool:
        return shutil.which(name, path=self.variables.get("PATH", "")) is not None

    def _folders(self) -> dict[str, Path]:
        folders = {
            "~": self.home,
            "CLAUDE": self._folder("CLAUDE_CONFIG_DIR", ".claude"),
            "CLAUDE_STATE": self._folder("CLAUDE_CONFIG_DIR", ""),
            "CLINE": self._folder("CLINE_DIR", ".cline"),
            "CODEX": self._folder("CODEX_HOME", ".codex"),
            "COPILOT": self._folder("COPILOT_HOME", ".copilot"),
            "GEMINI": self._folder("GEMINI_CLI_HOME", ""),
            "XDG": self._folder("XDG_CONFIG_HOME", ".config"),
        }
        if self.platform == "win32":
            roaming = self._folder("APPDATA", "AppData/Roaming")
            return folders | {"APP": roaming, "CONFIG": roaming, "LOCAL": self._folder("LOCALAPPDATA", "AppData/Local")}
        config = folders["XDG"]
        app = self.home / "Library" / "Application Support" if self.platform == "darwin" else config
        return folders | {"APP": app, "CONFIG": config}

    def _folder(self, variable: str, default: str) -> Path:
        return self.home / (self.variables.get(variable) or default).removeprefix("~/")


def waggle_program() -> Path:
    """The absolute path of this installation's `waggle`. PATH is no guide: it may lead to another."""
    running = Path(sys.argv[0]).absolute()
    folders = [running.parent] if running.stem in ("waggle", "waggle-mcp") else []
    for folder in (*folders, Path(sysconfig.get_path("scripts"))):
        program = folder / ("waggle.exe" if sys.platform == "win32" else "waggle")
        if program.is_file():
            return program
    raise WaggleError("cannot find the `waggle` program to register", "install the package, then run `waggle setup`")
