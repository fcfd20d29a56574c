"""Telling other machines of a purge.

A purge gives each record a version whose id has a known start. Later versions list that id among those that they
replace, so the notice travels with the record, and says nothing but the record's id.
"""

import re
from urllib.parse import quote, unquote

from msgspec.structs import replace

from abhi.history import refs
from abhi.model import line as lines
from abhi.model.kinds import MEMORY_KINDS, Kind
from abhi.model.record import Stamp, new_stamp
from abhi.snapshot.changes import Changes
from abhi.store.protocol import Store

NOTICES = "purge-notice/"  # then the kind and the id of each record that waits to be purged here
_DONE = "purge-done/"  # then the id of a purge's version
_START = b"purg".hex()
_IN_LINE = f'"{_START}'.encode()
_PURGE_ID = re.compile(_START + "[0-9a-f]{24}")


def purge_stamp(author: str) -> Stamp:
    stamp = new_stamp(author)
    return replace(stamp, id=_START + stamp.id)


def purge_ids(line: bytes | None) -> set[str]:
    """The ids of the purges' versions that a record holds or replaces."""
    return set(filter(_PURGE_ID.fullmatch, lines.decode(line).known)) if line and _IN_LINE in line else set()


def note_arrivals(store: Store, written: Changes) -> None:
    """Note each record that brings news of a purge, if this machine may have held it before."""
    arriving = [
        (kind, id, old)
        for kind in MEMORY_KINDS
        for id, (old, new) in written.get(kind, {}).items()
        if new
        and _IN_LINE in new
        and any(store.settings.get(_DONE + purge) is None for purge in purge_ids(new) - purge_ids(old))
    ]
    has_left_commits = any(not old for _, _, old in arriving) and _has_left_commits(store)
    for kind, id, old in arriving:
        if old or has_left_commits:
            store.settings.set(f"{NOTICES}{kind}/{quote(id)}", "")


def _has_left_commits(store: Store) -> bool:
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
