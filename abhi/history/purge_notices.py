"""Notices of purges that were made on other machines, and not yet applied to this machine's history."""

from urllib.parse import quote, unquote

from abhi.history import refs
from abhi.model import stand_in
from abhi.model.kinds import MEMORY_KINDS, Kind
from abhi.model.purge_versions import IN_LINE, purge_ids
from abhi.snapshot.changes import Changes
from abhi.store.protocol import Store

NOTICES = "purge-notice/"  # then the kind and the id of each record that waits to be purged here
_DONE = "purge-done/"  # then the id of a purge's version


def note_incoming(store: Store, written: Changes) -> None:
    """Add a notice for each incoming record that was purged, if this machine may have held it or its stand-in."""
    arriving = [
        (kind, id, old)
        for kind in MEMORY_KINDS
        for id, (old, new) in written.get(kind, {}).items()
        if new
        and IN_LINE in new
        and any(store.settings.get(_DONE + purge) is None for purge in purge_ids(new) - purge_ids(old))
    ]
    has_other_history = any(not old for _, _, old in arriving) and _has_other_history(store)
    for kind, id, old in arriving:
        copy = stand_in.id_for(id)  # which the original's tombstone may have just displaced
        if old or has_other_history or copy in written[kind] or store.graph.lines(kind, [copy]):
            store.settings.set(f"{NOTICES}{kind}/{quote(id)}", "")


def _has_other_history(store: Store) -> bool:
    """Whether history may hold records that the working graph has never had."""
    return len(store.settings.under(refs.BRANCHES)) > 1 or any(
        operation.effect == "reset" and (operation.undone or operation.name == "switch")
        for operation in store.journal.newest_first()
    )


def waiting(store: Store) -> list[tuple[Kind, str]]:
    """The records that were purged elsewhere, and whose earlier text is still here."""
    return [(kind, unquote(id)) for kind in MEMORY_KINDS for id in store.settings.under(f"{NOTICES}{kind}/")]


def mark_done(store: Store, kind: Kind, id: str, line: bytes | None) -> None:
    store.settings.set(f"{NOTICES}{kind}/{quote(id)}", None)
    for purge in purge_ids(line):
        store.settings.set(_DONE + purge, "")
