"""When each client last recalled and stored. Each is the time of an empty file beside the database."""

import contextlib
from pathlib import Path
from typing import Literal

from abhi.workspace.workspace import Workspace

Use = Literal["recalled", "stored", "unreadable"]  # the last: a hook could not read the client's transcript


def folder(workspace: Workspace) -> Path:
    return workspace.db.with_suffix(".clients")


def record(workspace: Workspace, client_key: str, use: Use) -> None:
    with contextlib.suppress(OSError):  # before there is a database, or beside a read-only one
        folder(workspace).mkdir(mode=0o700, exist_ok=True)
        (folder(workspace) / f"{client_key}.{use}").touch()


def when(workspace: Workspace, client_key: str, use: Use) -> float:
    """Seconds since the epoch, or 0 for never."""
    try:
        return (folder(workspace) / f"{client_key}.{use}").stat().st_mtime
    except OSError:
        return 0
