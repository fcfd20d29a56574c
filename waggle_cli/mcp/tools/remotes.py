"""Syncing with a remote that the user has set up. Only a person sets one up, or lets a secret or a branch out."""

from abhi.sharing.push_plan import Sending
from abhi.verbs.sync import sync as sync_verb
from waggle_cli.mcp.registry import Session, tool
from waggle_cli.payloads.file_payloads import Payload
from waggle_cli.render import remotes


@tool("changes", core=False)
def sync(session: Session, remote: str = "", message: str = "") -> Payload:
    """Commit, then exchange memory with a remote that the user has set up. remote is its name."""
    return remotes.payload(sync_verb.sync(session.workspace, remote or None, Sending(message=message)))
