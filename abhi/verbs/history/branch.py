"""branch: list, create and delete branches."""

import re

from msgspec import Struct

from abhi import times
from abhi.errors import NotFoundError, WaggleError
from abhi.history import refs, revisions
from abhi.store.journal import Operation
from abhi.store.protocol import Store
from abhi.workspace.workspace import Workspace

_NAME = re.compile(r"\w[\w./+-]{0,199}")


class Named(Struct, frozen=True):
    """A branch or a tag, and its commit."""

    name: str
    commit_id: str | None  # None for a branch that has no commit yet
    current: bool = False


def list_branches(workspace: Workspace) -> list[Named]:
    """Each branch with its commit, by name."""
    current = refs.current_branch(workspace.store)
    found = {current: None} | workspace.store.settings.under(refs.BRANCHES)
    return [Named(name, found[name], name == current) for name in sorted(found)]


def branch(workspace: Workspace, name: str, start: str = "HEAD") -> Named:
    """Start a branch at a commit, without switching to it."""
    return create_name(workspace.store, "branch", refs.BRANCHES, name, start)


def delete_branch(workspace: Workspace, name: str) -> Named:
    """Remove the name. `undo` brings it back, until `gc` forgets that."""
    with workspace.store.writing():
        if name == refs.current_branch(workspace.store):
            raise WaggleError(f"{name} is the current branch", "switch to another first")
        return delete_name(workspace.store, "branch", refs.BRANCHES, name)


def set_name(store: Store, what: str, setting: str, id: str | None, *, undoes: int | None = None) -> int:
    """Point a branch or tag at a commit, or remove it with None. Return the operation, which `undo` can take back."""
    seq = store.journal.append(Operation(0, what, times.now(), "name", setting, store.settings.get(setting), undoes))
    store.settings.set(setting, id)
    return seq


def create_name(store: Store, what: str, prefix: str, name: str, revision: str) -> Named:
    with store.writing():
        check_new_name(store, name)
        commit = revisions.find(store, revision)
        if commit is None:
            raise NotFoundError(f"there is no commit called {revision}", "`waggle commit` makes one")
        set_name(store, what, prefix + name, commit.id)
    return Named(name, commit.id)


def delete_name(store: Store, what: str, prefix: str, name: str) -> Named:
    with store.writing():
        id = store.settings.get(prefix + name)
        if id is None:
            raise NotFoundError(f"there is no {what} called {name}", f"`waggle {what}` lists them")
        set_name(store, f"{what} --delete", prefix + name, None)
    return Named(name, id)


def check_new_name(store: Store, name: str) -> None:
    if not _NAME.fullmatch(name) or name.upper() == "HEAD" or name.lower().endswith(".abhi"):
        raise WaggleError(f"{name!r} cannot be a name", "use letters, digits and . / + - _")
    if refs.named(store, name) or name == refs.current_branch(store):
        raise WaggleError(f"there is already a branch or tag called {name}")
