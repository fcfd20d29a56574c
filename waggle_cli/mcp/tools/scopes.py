"""Tools for projects and conversations as wholes: listing, closing and clearing them."""

from typing import Any, Literal

from abhi.errors import WaggleError
from abhi.verbs.recall import context_windows
from abhi.verbs.recall.context_windows import Scopes, WindowShown
from abhi.verbs.remember import clear
from abhi.verbs.remember.clear import ClearResult
from waggle_cli.mcp.registry import Limit, Session, tool
from waggle_cli.payloads.file_payloads import Payload
from waggle_cli.render import recall


@tool("reads", core=False)
def list_context_scopes(session: Session) -> Scopes:
    """Every project, agent and session in memory."""
    return context_windows.scopes(session.workspace)


@tool("reads", core=False)
def list_context_windows(
    session: Session,
    project: str = "",
    status: Literal["active", "closed", "archived"] | None = None,
    limit: Limit = 20,
) -> Payload:
    """Conversations, the newest first."""
    project = session.projects.to_read(project)
    return {
        "windows": context_windows.list_windows(session.workspace, project=project, status=status or "", limit=limit)
    }


@tool("reads", core=False)
def get_context_window(session: Session, window_id: str, include_nodes: bool = True) -> WindowShown:
    """One conversation and its nodes."""
    return context_windows.show_window(session.workspace, window_id, include_nodes=include_nodes)


@tool("adds", core=False)
def close_context_window(session: Session, window_id: str) -> WindowShown:
    """Mark a conversation as over."""
    return context_windows.close_window(session.workspace, window_id)


@tool("changes", core=False)
def clear_session(session: Session, session_id: str, confirm: bool = False) -> ClearResult:
    """Delete one conversation's nodes and turns. It needs confirm."""
    return _clear(session, confirm, session_id=session_id)


@tool("changes", core=False)
def clear_project(session: Session, project: str, confirm: bool = False) -> ClearResult:
    """Delete one project's nodes and turns. It needs confirm."""
    return _clear(session, confirm, project=session.projects.stored_name(project))


@tool("changes", core=False)
def clear_all(session: Session, confirm: bool = False) -> ClearResult:
    """Delete all of memory. It needs confirm."""
    return _clear(session, confirm, everything=True)


def _clear(session: Session, confirm: bool, **scope: Any) -> ClearResult:
    cleared = clear.clear(session.workspace, dry_run=not confirm, **scope)
    if not confirm:
        raise WaggleError(f"this would delete {recall.cleared(cleared)}", "ask the user, then set confirm to true")
    return cleared
