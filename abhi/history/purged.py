"""The records that were purged here. No file brings one back, whatever versions of it that file has."""

from collections.abc import Iterable, Set

from abhi import canonical
from abhi.model import line as lines
from abhi.model import stand_in
from abhi.model.kinds import MEMORY_KINDS, Kind
from abhi.model.record import bury, new_stamp
from abhi.snapshot.changes import Change, Changes
from abhi.store.protocol import Store

_PURGED = "purged/"


def remember(store: Store, kind: Kind, ids: Iterable[str]) -> None:
    for id in ids:
        store.settings.set(f"{_PURGED}{kind}/{id if kind in MEMORY_KINDS else _unspelled(id)}", "")


def kept_out(store: Store, found: Changes, author: str) -> Changes:
    """The changes, with a tombstone in place of any live version of a purged record or of its stand-in.

    A window or a repo is left out instead, since its tombstone would spell its name.
    """
    result = dict(found)
    for kind, by_id in found.items():
        purged = store.settings.under(f"{_PURGED}{kind}/").keys() if by_id else set()
        if purged and kind in MEMORY_KINDS:
            result[kind] = by_id | _buried(by_id, {*purged, *map(stand_in.id_for, purged)}, author)
        elif purged:
            result[kind] = {id: change for id, change in by_id.items() if change.old or _unspelled(id) not in purged}
    return result


def _buried(by_id: dict[str, Change], purged: Set[str], author: str) -> dict[str, Change]:
    buried = {}
    for id in by_id.keys() & purged:
        old, new = by_id[id]
        if new and (arriving := lines.decode(new)).live:
            # Our tombstone's scope is the one that the purge has cleaned.
            tombstone = bury(lines.decode(old) if old else arriving, new_stamp(author), arriving.known)
            buried[id] = Change(old, lines.encode(tombstone))
    return buried


def _unspelled(group_id: str) -> str:
    return canonical.fingerprint("purged", group_id)
