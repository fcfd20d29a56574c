"""gc: forget old operations, and free the space of the history that nothing needs any more."""

from datetime import UTC, datetime, timedelta

from msgspec import Struct

from abhi.errors import WaggleError
from abhi.history import reachable
from abhi.workspace.mount import drop_unused_caches
from abhi.workspace.workspace import Workspace

KEEP_DAYS = 30


class Collected(Struct, frozen=True):
    """How many operations, commits and objects `gc` dropped, and the database's size before and after."""

    operations: int
    commits: int
    objects: int
    bytes_before: int
    bytes_after: int


def gc(workspace: Workspace, *, keep_days: float = KEEP_DAYS) -> Collected:
    """Forget operations older than `keep_days`, then drop what no branch, tag or remaining operation needs."""
    if not 0 <= keep_days <= 36_500:
        raise WaggleError(f"cannot keep {keep_days} days of operations")
    store = workspace.store
    before = store.maintenance.size()
    with store.writing():
        operations = store.journal.forget_before((datetime.now(UTC) - timedelta(days=keep_days)).isoformat())
        dropped = reachable.drop_unreachable(store)
    store.maintenance.compact()
    if workspace.opens_files:
        drop_unused_caches(workspace)
    return Collected(operations, *dropped, before, store.maintenance.size())
