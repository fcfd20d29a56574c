"""tag: list, create and delete fixed names for commits."""

from abhi.store.setting_keys import TAGS
from abhi.verbs.history.branch import Named, create_name, delete_name
from abhi.workspace.workspace import Workspace


def list_tags(workspace: Workspace) -> list[Named]:
    """Each tag with its commit."""
    return [Named(*tag) for tag in TAGS.all(workspace.store).items()]


def tag(workspace: Workspace, name: str, revision: str = "HEAD") -> Named:
    """Give a commit a name that does not move."""
    return create_name(workspace.store, "tag", TAGS, name, revision)


def delete_tag(workspace: Workspace, name: str) -> Named:
    """Remove the name. `undo` brings it back, until `gc` forgets that."""
    return delete_name(workspace.store, "tag", TAGS, name)
