"""The records that were purged here. No file brings one back, whatever versions of it that file has."""

from collections.abc import Iterable

from abhi.model import line as lines
from abhi.model import stand_in
from abhi.model.kinds import Kind
from abhi.model.record import bury, new_stamp, union
from abhi.snapshot.changes import Change, Changes
from abhi.store.protocol import Store

_PURGED = "purged/"


def remember(store: Store, kind: Kind, ids: Iterable[str]) -> None:
    for id in ids:
        store.settings.set(f"{_PURGED}{kind}/{id}", "")


def kept_out(store: Store, found: Changes, author: str) -> Changes:
    """The changes, with a tombstone in place of any live version of a purged record or of its stand-in."""
    result = dict(found)
    for kind, by_id in found.items():
        ids = store.settings.under(f"{_PURGED}{kind}/") if by_id else {}
        for id in by_id.keys() & {*ids, *map(stand_in.id_for, ids)}:
            old, new = by_id[id]
            if new and (record := lines.decode(new)).live:
                result[kind] = result[kind] if result[kind] is not by_id else dict(by_id)
                record = union(record, lines.decode(old)) if old else record
                result[kind][id] = Change(old, lines.encode(bury(record, new_stamp(author))))
    return result
