"""What has been happening to the working graph, whichever process did it."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from abhi.history import refs
from abhi.model import line as lines
from abhi.model.face import faces
from abhi.model.kinds import NODES, Kind
from abhi.snapshot.changes import Change, no_changes
from abhi.store.atlas import atlas_of
from abhi.store.journal import Operation
from abhi.store.protocol import Store
from abhi.verbs.counts import count_changes
from abhi.verbs.undoing import list_operations
from abhi.verbs.workspace import Workspace

_EVENTS, _RECORDS_READ, _NODES_NAMED = 20, 200, 3


class Event(Struct, frozen=True):
    operation: Operation
    author: str
    summary: str
    nodes: dict[str, str]  # the labels of the first nodes that it wrote


class Pulse(Struct, frozen=True, kw_only=True):
    revision: str
    branch: str
    uncommitted: bool
    open_conflicts: int
    projects: dict[str, int]
    events: list[Event]  # the latest first
    undoable: Operation | None


def revision(workspace: Workspace) -> str:
    """Cheap to ask for, and different whenever `pulse` would be."""
    store = workspace.store
    with store.reading():
        last = next(store.journal.newest_first(), None)
        return f"{atlas_of(store).revision()}.{last and last.seq}.{refs.head(store)}"


def pulse(workspace: Workspace) -> Pulse:
    store = workspace.store
    with store.reading():
        return Pulse(
            revision=revision(workspace),
            branch=refs.current_branch(store),
            uncommitted=store.graph.has_pending(),
            open_conflicts=len(store.graph.contested()),
            projects={name: sum(types.values()) for name, types in atlas_of(store).type_counts().items()},
            events=list(islice(_events(store), _EVENTS)),
            undoable=next(iter(list_operations(workspace, 1)), None),
        )


def _events(store: Store) -> Iterator[Event]:
    """The journal keeps only the lines from before an operation. What it wrote is what the next one found."""
    found_next: dict[tuple[Kind, str], bytes | None] = {}
    for operation in store.journal.newest_first():
        records = list(islice(store.journal.old_lines(operation.seq), _RECORDS_READ + 1))
        changes, author = no_changes(), ""
        for kind, id, old in records[:_RECORDS_READ]:
            new = found_next.get((kind, id)) or store.graph.lines(kind, [id]).get(id)
            changes[kind][id], found_next[kind, id] = Change(old, new), old
            author = author or (lines.decode(new).versions[-1].stamp.by if new else "")
        named = (face for old, new in changes[NODES].values() for face in (faces(NODES, new) or faces(NODES, old))[:1])
        summary = count_changes(changes).describe() if records else ""
        yield Event(
            operation,
            author,
            f"more than {_RECORDS_READ} records" if len(records) > _RECORDS_READ else summary,
            {face.id: face.row()["label"] for face in islice(named, _NODES_NAMED)},
        )
