"""Noting an operation in the journal before it happens, so that `undo` can take it back."""

from abhi import times
from abhi.history import refs
from abhi.store.journal import Effect, Operation
from abhi.store.protocol import Store


def begin(store: Store, name: str, effect: Effect, *, undoes: int | None = None) -> int:
    """Add an operation to the journal, with the current branch and head, and return its `seq`."""
    return store.journal.append(
        Operation(0, name, times.now(), effect, refs.current_branch(store), refs.head(store), undoes)
    )
