"""Notices of purges that were made on other machines, and not yet applied to this machine's history."""

from urllib.parse import quote, unquote

from abhi.model import stand_in
from abhi.model.kinds import MEMORY_KINDS, Kind
from abhi.model.purge_versions import IN_LINE, purge_ids
from abhi.snapshot.changes import Changes
from abhi.store.protocol import Store
from abhi.store.setting_keys import BRANCHES, PURGE_NOTICES, PURGES_DONE


def note_incoming(store: Store, written: Changes) -> None:
    """Add a notice for each incoming record that was purged, if this machine may have held it or its stand-in."""
    arriving = [
        (kind, id, old)
        for kind in MEMORY_KINDS
        for id, (old, new) in written.get(kind, {}).items()
        if new
        and IN_LINE in new
        and any(PURGES_DONE.get(store, purge) is None for purge in purge_ids(new) - purge_ids(old))
    ]
    has_other_history = any(not old for _, _, old in arriving) and _has_other_history(store)
    for kind, id, old in arriving:
        copy = stand_in.id_for(id)  # which the original's tombstone may have just displaced
        if old or has_other_history or copy in written[kind] or store.graph.lines(kind, [copy]):
            PURGE_NOTICES.below(kind).set(store, quote(id), "")


def _has_other_history(store: Store) -> bool:
    """Whether history may hold records that the working graph has never had."""
    return len(BRANCHES.all(store)) > 1 or any(
        operation.effect == "reset" and (operation.undone or operation.name == "switch")
        for operation in store.journal.newest_first()
    )


def waiting(store: Store) -> list[tuple[Kind, str]]:
    """The records that were purged elsewhere, and whose earlier text is still here."""
    return [(kind, unquote(id)) for kind in MEMORY_KINDS for id in PURGE_NOTICES.below(kind).all(store)]


def mark_done(store: Store, kind: Kind, id: str, line: bytes | None) -> None:
    PURGE_NOTICES.below(kind).set(store, quote(id), None)
    for purge in purge_ids(line):
        PURGES_DONE.set(store, purge, "")
