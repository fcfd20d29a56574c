"""When each client last recalled and stored. Each is the time of an empty file beside the database."""

import contextlib
from pathlib import Path
from typing import Literal

from abhi.workspace.workspace import Workspace
from waggle_cli.clients.catalog import RECALL_TOOLS, REMEMBER_TOOLS, by_mcp_name

Use = Literal["recalled", "stored", "unreadable"]  # the last: a hook could not read the client's transcript


def folder(workspace: Workspace) -> Path:
    return workspace.db.with_suffix(".clients")


def record(workspace: Workspace, client_key: str, use: Use) -> None:
    with contextlib.suppress(OSError):  # before there is a database, or beside a read-only one
        folder(workspace).mkdir(mode=0o700, exist_ok=True)
        (folder(workspace) / f"{client_key}.{use}").touch()


def record_tool(workspace: Workspace, mcp_name: str, tool: str) -> None:
    """Note a call of an MCP tool, by the name that the client gave in its handshake."""
    if (client := by_mcp_name(mcp_name)) and tool in (*RECALL_TOOLS, *REMEMBER_TOOLS):
        record(workspace, client.key, "recalled" if tool in RECALL_TOOLS else "stored")


def forget(workspace: Workspace, client_key: str, use: Use) -> None:
    with contextlib.suppress(OSError):
        (folder(workspace) / f"{client_key}.{use}").unlink()


def when(workspace: Workspace, client_key: str, use: Use) -> float:
    """Seconds since the epoch, or 0 for never."""
    try:
        return (folder(workspace) / f"{client_key}.{use}").stat().st_mtime
    except OSError:
        return 0
