"""Branches and tags: names for commits."""

from abhi.store.protocol import Store

FIRST_BRANCH = "main"
BRANCHES, TAGS = "branch/", "tag/"


def current_branch(store: Store) -> str:
    return store.settings.get("HEAD") or FIRST_BRANCH


def set_current_branch(store: Store, name: str) -> None:
    store.settings.set("HEAD", name)


def head(store: Store) -> str | None:
    """The id of the current branch's commit. There is none before the first commit."""
    return store.settings.get(BRANCHES + current_branch(store))


def move_head(store: Store, id: str | None) -> None:
    store.settings.set(BRANCHES + current_branch(store), id)


def named(store: Store, name: str) -> str | None:
    """Return the commit id that `HEAD`, a branch or a tag names, or None."""
    if name.upper() in ("HEAD", "@"):
        return head(store)
    return store.settings.get(BRANCHES + name) or store.settings.get(TAGS + name)
