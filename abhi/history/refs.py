"""Branches and tags: names for commits."""

from abhi.store.protocol import Store
from abhi.store.setting_keys import BRANCHES, CURRENT_BRANCH, TAGS

FIRST_BRANCH = "main"


def current_branch(store: Store) -> str:
    return CURRENT_BRANCH.get(store) or FIRST_BRANCH


def set_current_branch(store: Store, name: str) -> None:
    CURRENT_BRANCH.set(store, name)


def head(store: Store) -> str | None:
    """The id of the current branch's commit. There is none before the first commit."""
    return BRANCHES.get(store, current_branch(store))


def move_head(store: Store, id: str | None) -> None:
    BRANCHES.set(store, current_branch(store), id)


def named(store: Store, name: str) -> str | None:
    """Return the commit id that `HEAD`, a branch or a tag names, or None."""
    if name.upper() in ("HEAD", "@"):
        return head(store)
    return BRANCHES.get(store, name) or TAGS.get(store, name)
