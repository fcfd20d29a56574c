"""Tools for a repository's notes."""

from abhi.verbs.repo import add, remove, status
from waggle_cli.mcp.registry import Session, tool


@tool("adds")
def repo_add(session: Session, node_ids: list[str]) -> add.AddedToRepo:
    """Share nodes with the team: move them to files in .waggle/, to commit with the change that they explain."""
    return add.repo_add(session.workspace, *node_ids)


@tool("changes", core=False)
def repo_remove(session: Session, node_ids: list[str]) -> remove.RemovedFromRepo:
    """Delete nodes' notes from the repository, and take the nodes back into the user's own memory."""
    return remove.repo_remove(session.workspace, *node_ids)


@tool("reads", core=False)
def repo_status(session: Session) -> status.RepoStatus:
    """The repository's notes: how many, and which are broken, uncommitted or missing from this work tree."""
    return status.repo_status(session.workspace)
