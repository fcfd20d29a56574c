"""What has been happening to the working graph, whichever process did it."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from abhi.history import refs
from abhi.model import line as lines
from abhi.model.kinds import NODES, Kind
from abhi.model.visible import visible_records
from abhi.snapshot.changes import Change, no_changes
from abhi.store.journal import Operation
from abhi.store.protocol import Store
from abhi.store.studio_queries import studio_queries_for
from abhi.verbs.history.undo import list_operations
from abhi.workspace.change_counts import count_changes
from abhi.workspace.with_notes import with_notes
from abhi.workspace.workspace import Workspace

_EVENTS, _RECORDS_READ, _NODES_NAMED = 20, 200, 3


class ActivityEvent(Struct, frozen=True):
    operation: Operation
    author: str
    summary: str
    nodes: dict[str, str]  # the labels of the first nodes that it wrote


class Activity(Struct, frozen=True, kw_only=True):
    revision: str
    branch: str
    uncommitted: bool
    open_conflicts: int
    projects: dict[str, int]
    events: list[ActivityEvent]  # the latest first
    undoable: Operation | None


@with_notes
def revision(workspace: Workspace) -> str:
    """Return a value that is cheap to compute, and changes whenever `activity` would."""
    store = workspace.store
    with store.reading():
        last = next(store.journal.newest_first(), None)
        return f"{studio_queries_for(store).revision()}.{last and last.seq}.{refs.head(store)}"


@with_notes
def activity(workspace: Workspace) -> Activity:
    """Return the branch, the counts and the latest operations that the Studio shows."""
    store = workspace.store
    with store.reading():
        return Activity(
            revision=revision(workspace),
            branch=refs.current_branch(store),
            uncommitted=store.graph.has_pending(),
            open_conflicts=len(store.graph.contested()),
            projects={name: sum(types.values()) for name, types in studio_queries_for(store).type_counts().items()},
            events=list(islice(_events(store), _EVENTS)),
            undoable=next(iter(list_operations(workspace, 1)), None),
        )


def _events(store: Store) -> Iterator[ActivityEvent]:
    """Yield the operations, newest first. The journal has only old lines, so the next operation's give the new."""
    found_next: dict[tuple[Kind, str], bytes | None] = {}
    for operation in store.journal.newest_first():
        records = list(islice(store.journal.old_lines(operation.seq), _RECORDS_READ + 1))
        changes, author = no_changes(), ""
        for kind, id, old in records[:_RECORDS_READ]:
            new = found_next.get((kind, id)) or store.graph.lines(kind, [id]).get(id)
            changes[kind][id], found_next[kind, id] = Change(old, new), old
            author = author or (lines.decode(new).versions[-1].stamp.by if new else "")
        named = (
            record
            for old, new in changes[NODES].values()
            for record in (visible_records(NODES, new) or visible_records(NODES, old))[:1]
        )
        summary = count_changes(changes).describe() if records else ""
        yield ActivityEvent(
            operation,
            author,
            f"more than {_RECORDS_READ} records" if len(records) > _RECORDS_READ else summary,
            {record.id: record.row()["label"] for record in islice(named, _NODES_NAMED)},
        )
