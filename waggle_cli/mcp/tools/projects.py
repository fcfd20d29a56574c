"""Tools that list, rename and merge projects."""

from abhi.errors import WaggleError
from abhi.verbs.remember import project
from abhi.verbs.remember.project import ProjectMoved
from waggle_cli.mcp.registry import Session, tool
from waggle_cli.payloads.file_payloads import Payload


@tool("reads", core=False)
def list_projects(session: Session) -> Payload:
    """Every project, with its size, former names and folders."""
    return {"projects": project.list_projects(session.workspace)}


@tool("changes", core=False)
def rename_project(session: Session, name: str, new_name: str) -> ProjectMoved:
    """Give a project another name. The old one goes on working."""
    return project.rename_project(session.workspace, name, new_name)


@tool("changes", core=False)
def merge_projects(session: Session, name: str, into: str, confirm: bool = False) -> ProjectMoved:
    """Move one project into another, whose files and remotes then get its records too. It needs confirm."""
    if not confirm:
        raise WaggleError(f"this would send {name!r} wherever {into!r} goes", "ask the user, then set confirm to true")
    return project.merge_projects(session.workspace, name, into)
