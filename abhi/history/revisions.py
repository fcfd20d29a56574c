"""Finding the commit that a user means: `HEAD~2`, a branch, a tag, or the start of an id."""

import re

from abhi.errors import NotFoundError, WaggleError
from abhi.history import commits, refs
from abhi.snapshot.summary import Commit
from abhi.store.protocol import Store

_REVISION = re.compile(r"(?P<name>[^~^]+)(?P<steps>(?:[~^]\d{0,9})*)")
_ID = re.compile(r"[0-9a-f]{4,64}")


def find(store: Store, text: str) -> Commit | None:
    """None if `text` names nothing here."""
    revision = _REVISION.fullmatch(text)
    id = revision and (refs.named(store, revision["name"]) or _by_prefix(store, revision["name"].lower()))
    if not (revision and id):
        return None
    commit = commits.read(store, id)
    for mark, digits in re.findall(r"([~^])(\d*)", revision["steps"]):
        number = int(digits or 1)
        generations, parent = (number, 0) if mark == "~" else (min(number, 1), number - 1)
        for _ in range(generations):
            if parent >= len(commit.parents):
                raise NotFoundError(f"history does not go back as far as {text}", "`waggle log` lists the commits")
            commit = commits.read(store, commit.parents[parent])
    return commit


def _by_prefix(store: Store, prefix: str) -> str | None:
    ids = store.objects.commit_ids(prefix) if _ID.fullmatch(prefix) else []
    if len(ids) > 1:
        raise WaggleError(f"{len(ids)} commits start with {prefix}", "give more of the id")
    return ids[0] if ids else None
