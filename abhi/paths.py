"""Paths as users give them, and whether the file at one has changed."""

import os
from pathlib import Path

from abhi.errors import WaggleError


def usable_path(name: str | os.PathLike[str]) -> Path:
    """Return the path with `~` expanded, since an MCP client's config passes it unexpanded."""
    try:
        if "\0" not in os.fspath(name):
            return Path(name).expanduser()
    except RuntimeError:  # ~nobody
        pass
    raise WaggleError(f"{os.fspath(name)!r} is not a usable path")


def file_state(path: Path) -> tuple[int, ...]:
    """Return a value that changes when the file is written or replaced. Empty if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns
