"""The versions that `undo` took out with a pull. Only a pull that the user asks for may bring them back."""

from collections.abc import Iterator
from contextlib import contextmanager

from abhi.errors import WaggleError
from abhi.model import line as lines
from abhi.model.kinds import MEMORY_KINDS
from abhi.snapshot.changes import Changes
from abhi.store.protocol import Store
from abhi.store.setting_keys import UNDONE_VERSIONS


class UndonePullError(WaggleError):
    """An automatic pull would bring back what the user undid."""


def note(store: Store, reset: Changes) -> None:
    """Remember the versions that these changes, the undo of a pull, removed from the working graph."""
    for kind in MEMORY_KINDS:
        family = UNDONE_VERSIONS.below(kind)
        earlier = family.all(store)
        removed = {id: lines.decode(old).heads - _versions_in(new) for id, (old, new) in reset[kind].items() if old}
        family.set_many(store, {id: {*found, *earlier.get(id, ())} for id, found in removed.items() if found})


@contextmanager
def kept_out(store: Store) -> Iterator[None]:
    """Run the block in one transaction. If it brings back an undone version, roll it back and raise UndonePullError."""
    with store.writing():
        _forget_returned(store)  # by `redo`, or by a pull that the user ran
        yield
        if _forget_returned(store):
            raise UndonePullError("it would bring back a pull that was undone")


def _forget_returned(store: Store) -> bool:
    """Forget the undone versions that the working graph has again. Return whether there were any."""
    found = False
    for kind in MEMORY_KINDS:
        family = UNDONE_VERSIONS.below(kind)
        undone = family.all(store)
        for id, line in store.graph.lines(kind, undone).items():
            if (still_out := undone[id] - _versions_in(line)) != undone[id]:
                family.set(store, id, still_out or None)
                found = True
    return found


def _versions_in(line: bytes | None) -> set[str]:
    return lines.decode(line).known if line else set()
