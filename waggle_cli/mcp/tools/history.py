"""The tools `log`, `status` and `undo`."""

from pathlib import Path

from abhi.verbs.history import log as log_verb
from abhi.verbs.history import status as status_verb
from abhi.verbs.history import undo as undo_verb
from abhi.verbs.history.undo import Undone
from waggle_cli.mcp.registry import Limit, Session, tool
from waggle_cli.payloads import history_payloads
from waggle_cli.payloads.file_payloads import Payload


@tool("reads")
def log(session: Session, node_id: str = "", limit: Limit = 20, since: str = "") -> Payload:
    """Commits, newest first; with node_id, how that node changed."""
    entries = log_verb.log(session.workspace, node_id=node_id or None, limit=limit, since=since, patches=bool(node_id))
    return history_payloads.log(entries)


@tool("reads")
def status(session: Session) -> Payload:
    """What changed since the last commit."""
    return history_payloads.status(status_verb.status(session.workspace, Path()))


@tool("changes")
def undo(session: Session) -> Undone:
    """Take back the last operation on memory."""
    return undo_verb.undo(session.workspace)
