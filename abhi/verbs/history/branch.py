"""branch: list, create and delete branches."""

import re

from msgspec import Struct

from abhi import times
from abhi.errors import NotFoundError, WaggleError
from abhi.history import refs, revisions
from abhi.store.journal import Operation
from abhi.store.protocol import Store
from abhi.store.setting import SettingFamily
from abhi.store.setting_keys import BRANCHES, TAGS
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
    found = {current: None} | BRANCHES.all(workspace.store)
    return [Named(name, found[name], name == current) for name in sorted(found)]


def branch(workspace: Workspace, name: str, start: str = "HEAD") -> Named:
    """Start a branch at a commit, without switching to it."""
    return create_name(workspace.store, "branch", BRANCHES, name, start)


def delete_branch(workspace: Workspace, name: str) -> Named:
    """Remove the name. `undo` brings it back, until `gc` forgets that."""
    with workspace.store.writing():
        if name == refs.current_branch(workspace.store):
            raise WaggleError(f"{name} is the current branch", "switch to another first")
        return delete_name(workspace.store, "branch", BRANCHES, name)


def set_name(store: Store, what: str, setting: str, id: str | None, *, undoes: int | None = None) -> int:
    """Point a branch or tag at a commit, or remove it with None. Return the operation, which `undo` can take back."""
    family = BRANCHES if setting.startswith(BRANCHES.name) else TAGS
    name = setting.removeprefix(family.name)
    seq = store.journal.append(Operation(0, what, times.now(), "name", setting, family.get(store, name), undoes))
    family.set(store, name, id)
    return seq


def create_name(store: Store, what: str, family: SettingFamily[str], name: str, revision: str) -> Named:
    with store.writing():
        check_new_name(store, name)
        commit = revisions.find(store, revision)
        if commit is None:
            raise NotFoundError(f"there is no commit called {revision}", "`waggle commit` makes one")
        set_name(store, what, family.name + name, commit.id)
    return Named(name, commit.id)


def delete_name(store: Store, what: str, family: SettingFamily[str], name: str) -> Named:
    with store.writing():
        id = family.get(store, name)
        if id is None:
            raise NotFoundError(f"there is no {what} called {name}", f"`waggle {what}` lists them")
        set_name(store, f"{what} --delete", family.name + name, None)
    return Named(name, id)


def check_new_name(store: Store, name: str) -> None:
    if not _NAME.fullmatch(name) or name.upper() == "HEAD" or name.lower().endswith(".abhi"):
        raise WaggleError(f"{name!r} cannot be a name", "use letters, digits and . / + - _")
    if refs.named(store, name) or name == refs.current_branch(store):
        raise WaggleError(f"there is already a branch or tag called {name}")
