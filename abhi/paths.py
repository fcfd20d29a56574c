"""Paths as users give them."""

import os
from pathlib import Path

from abhi.errors import WaggleError


def usable_path(name: str | os.PathLike[str]) -> Path:
    """The path with `~` expanded, since a client's config passes one as it stands."""
    try:
        if "\0" not in os.fspath(name):
            return Path(name).expanduser()
    except RuntimeError:  # ~nobody
        pass
    raise WaggleError(f"{os.fspath(name)!r} is not a usable path")
