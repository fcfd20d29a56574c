"""The limit on what a key that is not an admin's may delete. Tools and sync both write through this check.

Deletions are counted for each key over a day, so splitting a wipe into many small calls does not get around it.
"""

import zlib
from collections import Counter

from msgspec import Struct

from abhi import times
from abhi.model import stand_in
from abhi.model.kinds import MEMORY_KINDS, TEXT_FIELD
from abhi.model.visible import visible_records
from abhi.recall.index import Scope
from abhi.snapshot.changes import Changes
from abhi.store.protocol import Store
from abhi.store.setting_keys import DELETION_TALLIES
from abhi.team.grants import ADMIN_HINT, ForbiddenError, Grant

RECORDS_A_DAY = 500
_SINGLE_DELETIONS = 10  # that may take a project's last records, so that a small project can be tidied


class TooManyDeletionsError(ForbiddenError):
    def __init__(self, amount: str) -> None:
        super().__init__(f"deleting {amount} in one day needs an admin key", ADMIN_HINT)


class _Tally(Struct, frozen=True):
    day: str
    records: int = 0
    by_project: dict[int, int] = {}  # nodes and turns, by a checksum of the project's name, which a purge may remove


_TALLIES = DELETION_TALLIES.holding(_Tally)


def count_deletions(store: Store, grant: Grant, written: Changes) -> None:
    """Add these changes to the key's tally, and raise if it is over the limit. Call it in the write's transaction."""
    if grant.admin:
        return
    deleted = [
        shown[0]
        for kind in MEMORY_KINDS  # not windows, which renaming a project deletes and makes anew
        for old, new in written.get(kind, {}).values()
        if (shown := visible_records(kind, old))
        and not visible_records(kind, new)
        and (new or not stand_in.original_of(old))
    ]
    if not deleted:
        return
    tally = _tally_of(store, grant)
    if tally.records + len(deleted) > RECORDS_A_DAY:
        raise TooManyDeletionsError(f"more than {RECORDS_A_DAY} records")
    by_project = Counter(tally.by_project)
    for project, count in Counter(record.row()["project"] for record in deleted if record.kind in TEXT_FIELD).items():
        by_project[checksum := zlib.crc32(project.encode())] += count
        today = by_project[checksum]
        if (count > 1 or today > _SINGLE_DELETIONS) and not _holds_at_least(store, project, today):
            raise TooManyDeletionsError("more than half of a project")
    updated = _Tally(tally.day, tally.records + len(deleted), dict(by_project))
    _TALLIES.set(store, grant.actor, updated)


def _tally_of(store: Store, grant: Grant) -> _Tally:
    today, stored = times.now()[:10], _TALLIES.get(store, grant.actor)
    tally = stored or _Tally(today)
    return tally if tally.day == today else _Tally(today)


def _holds_at_least(store: Store, project: str, count: int) -> bool:
    scope = Scope(projects=(project,), include_invalidated=True)
    nodes = len(store.listing.node_ids(scope, limit=count))
    return nodes >= count or nodes + len(store.listing.turn_ids(scope)) >= count
