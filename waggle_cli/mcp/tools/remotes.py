"""Syncing with a remote that the user has set up. Only a person sets one up, or lets a secret or a branch out."""

from abhi.verbs import syncing
from waggle_cli.mcp.registry import Session, tool
from waggle_cli.payloads import Payload
from waggle_cli.render import remotes


@tool("changes", core=False)
def sync(session: Session, remote: str = "", message: str = "") -> Payload:
    """Commit, then exchange memory with a remote that the user has set up. remote is its name."""
    return remotes.payload(syncing.sync(session.workspace, remote or None, syncing.Sending(message=message)))
