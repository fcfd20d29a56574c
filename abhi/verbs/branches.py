"""branch, tag and switch."""

import re

from msgspec import Struct

from abhi import times
from abhi.errors import NotFoundError, WaggleError
from abhi.history import checkout, commits, operations, refs, revisions
from abhi.snapshot.snapshot import Snapshot
from abhi.store.journal import Operation
from abhi.store.protocol import Store
from abhi.verbs.counts import Counts, count_changes
from abhi.verbs.workspace import Workspace

_NAME = re.compile(r"\w[\w./+-]{0,199}")


class Named(Struct, frozen=True):
    name: str
    commit_id: str | None  # None for a branch that has no commit yet
    current: bool = False


class Switched(Struct, frozen=True):
    branch: str
    changes: Counts  # to the working graph
    saved: bool  # uncommitted work was committed on the branch that was left


def list_branches(workspace: Workspace) -> list[Named]:
    """Each branch with its commit, by name."""
    current = refs.current_branch(workspace.store)
    found = {current: None} | workspace.store.settings.under(refs.BRANCHES)
    return [Named(name, found[name], name == current) for name in sorted(found)]


def list_tags(workspace: Workspace) -> list[Named]:
    """Each tag with its commit."""
    return [Named(*tag) for tag in workspace.store.settings.under(refs.TAGS).items()]


def branch(workspace: Workspace, name: str, start: str = "HEAD") -> Named:
    """Start a branch at a commit, without switching to it."""
    return _create(workspace.store, "branch", refs.BRANCHES, name, start)


def tag(workspace: Workspace, name: str, revision: str = "HEAD") -> Named:
    """Give a commit a name that does not move."""
    return _create(workspace.store, "tag", refs.TAGS, name, revision)


def delete_branch(workspace: Workspace, name: str) -> Named:
    """Remove the name. `undo` brings it back, until `gc` forgets that."""
    with workspace.store.writing():
        if name == refs.current_branch(workspace.store):
            raise WaggleError(f"{name} is the current branch", "switch to another first")
        return _delete(workspace.store, "branch", refs.BRANCHES, name)


def delete_tag(workspace: Workspace, name: str) -> Named:
    """Remove the name. `undo` brings it back, until `gc` forgets that."""
    return _delete(workspace.store, "tag", refs.TAGS, name)


def switch(workspace: Workspace, name: str, *, create: bool = False) -> Switched:
    """Make the working graph a branch's. Uncommitted work is committed where it is, or with `create` comes along."""
    store = workspace.store
    with store.writing():
        if create:
            _check_new(store, name)
            operations.begin(store, "switch", "commit")
            # A branch exists only as the name of a commit, so the one that is left needs a first, empty commit.
            head = refs.head(store) or commits.record(store, Snapshot(), workspace.author, "Start", []).id
            refs.set_current_branch(store, name)
            refs.move_head(store, head)
        if name == refs.current_branch(store):
            return Switched(name, Counts(), saved=False)
        id = store.settings.get(refs.BRANCHES + name)
        if id is None:
            raise NotFoundError(f"there is no branch called {name}", "start one with `waggle switch -c NAME`")
        saved = store.graph.has_pending()
        commits.save(store, commits.working(store), workspace.author, "Save work before a switch")
        operations.begin(store, "switch", "reset")
        return Switched(name, count_changes(checkout.reset(store, name, id, workspace.author)), saved)


def set_name(store: Store, what: str, setting: str, id: str | None, *, undoes: int | None = None) -> int:
    """Point a branch or tag at a commit, or at none, as an operation."""
    seq = store.journal.append(Operation(0, what, times.now(), "name", setting, store.settings.get(setting), undoes))
    store.settings.set(setting, id)
    return seq


def _create(store: Store, what: str, prefix: str, name: str, revision: str) -> Named:
    with store.writing():
        _check_new(store, name)
        commit = revisions.find(store, revision)
        if commit is None:
            raise NotFoundError(f"there is no commit called {revision}", "`waggle commit` makes one")
        set_name(store, what, prefix + name, commit.id)
    return Named(name, commit.id)


def _delete(store: Store, what: str, prefix: str, name: str) -> Named:
    with store.writing():
        id = store.settings.get(prefix + name)
        if id is None:
            raise NotFoundError(f"there is no {what} called {name}", f"`waggle {what}` lists them")
        set_name(store, f"{what} --delete", prefix + name, None)
    return Named(name, id)


def _check_new(store: Store, name: str) -> None:
    if not _NAME.fullmatch(name) or name.upper() == "HEAD" or name.lower().endswith(".abhi"):
        raise WaggleError(f"{name!r} cannot be a name", "use letters, digits and . / + - _")
    if refs.named(store, name) or name == refs.current_branch(store):
        raise WaggleError(f"there is already a branch or tag called {name}")
