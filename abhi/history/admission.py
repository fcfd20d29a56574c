"""The only writer of the working graph. Every change passes the purge, ignore and private guards here."""

from typing import Literal

from abhi.history import ignored_turns, private_marks, purge_notices, purged
from abhi.model import line as lines
from abhi.model.kinds import KINDS, MEMORY_KINDS
from abhi.snapshot.changes import Change, Changes
from abhi.store.protocol import Store
from abhi.store.setting_keys import MARKS_SPREAD

# Where a change comes from, which decides the guards that it must pass. typed: new values from a user or an assistant.
# They may enter again what a purge took from a record that stayed. unmarked: the same, from a user who is lifting a
# private mark. Nothing else lifts one. copied: new versions with values from elsewhere, as in an import, a restore, a
# revert or an undo. merged: the versions of another machine or branch. They become part of a commit. checkout: the
# lines of one of this machine's commits, which a purge has cleaned already.
Route = Literal["typed", "unmarked", "copied", "merged", "checkout"]


def screen(store: Store, changes: Changes, author: str, route: Route) -> Changes:
    """Return what `write` would store of these changes, without storing it. Previews use this."""
    if route == "checkout":
        return changes
    if route in ("copied", "merged"):
        return purged.block_purged(store, changes, store.graph.lines, author, rewrites=route == "merged")
    new = {
        kind: {id: change for id, change in changes[kind].items() if not _is_live(change.old)}
        for kind in MEMORY_KINDS
        if kind in changes
    }
    admitted = purged.block_purged(store, new, store.graph.lines, author)
    return {kind: by_id | admitted.get(kind, {}) for kind, by_id in changes.items()}


def _is_live(line: bytes | None) -> bool:
    return line is not None and (lines.TOMBSTONE not in line or bool(lines.decode(line).live))


def write(store: Store, changes: Changes, author: str, route: Route = "copied") -> Changes:
    """Store the changes that the guards admit, and return those.

    Any private marks that they cause are written as further edits, which stay uncommitted and are never undone.
    """
    admitted = screen(store, changes, author, route)
    departing = ignored_turns.departing(store, admitted)
    ignored_turns.mark_sources(store, departing)
    store.graph.write(admitted, committed=route in ("merged", "checkout"))
    if route == "merged":  # their turns may have come with the change
        ignored_turns.mark_sources(store, departing)
    if route != "checkout":
        purge_notices.note_incoming(store, admitted)
    if route != "unmarked" and store.graph.was_ever_private():
        kept = private_marks.kept(store, admitted, author)
        store.graph.write(kept)
        now = {kind: admitted.get(kind, {}) | kept[kind] for kind in KINDS}
        store.graph.write(private_marks.spread(store, now, author))
    return admitted


def make_pending(store: Store, to_head: Changes) -> None:
    """Keep the working graph as it is, and record as pending its difference from the head, given as `to_head`."""
    store.graph.forget_pending()
    store.graph.write(to_head, committed=True)
    store.graph.write(
        {kind: {id: Change(new, old) for id, (old, new) in by_id.items()} for kind, by_id in to_head.items()}
    )


def refill(store: Store, graph: Changes, to_head: Changes) -> None:
    """Write a repaired database's records, which passed the guards once already, into its empty tables."""
    store.graph.write(graph, committed=True)
    make_pending(store, to_head)


def inherit_private_marks(store: Store, newer: Store, author: str) -> None:
    """Make private, in a restored backup, what is private in the database that it replaces."""
    write(store, private_marks.inherited(store, newer, author), author)


def catch_up(store: Store, author: str) -> None:
    """Once for each database, mark what follows from the private marks that Waggle 0.1.0 left in it."""
    if store.graph.was_ever_private() and MARKS_SPREAD.get(store) is None:
        with store.writing():
            store.graph.write(private_marks.spread_all(store, author))
            MARKS_SPREAD.set(store, "")
