"""Moving this machine to another commit. Neither move writes versions, so neither travels."""

from abhi.history import commits, refs
from abhi.model import line as lines
from abhi.model.face import faces
from abhi.model.kinds import TEXT_FIELD
from abhi.model.record import Cell, Record, Version, new_stamp, union
from abhi.snapshot import changes
from abhi.snapshot.changes import Change, Changes, no_changes
from abhi.store.protocol import Store


def reset(store: Store, branch: str, id: str | None, author: str) -> Changes:
    """Put `branch` at a commit, and make the working graph that commit's. Nothing may be pending."""
    found = _from_working_graph(store, branch, id)
    store.graph.write(found, committed=True)
    store.graph.write(still_private(found, author))
    return found


def move_head(store: Store, branch: str, id: str | None) -> None:
    """Put `branch` at a commit and leave the working graph as it is, so that what differs is pending."""
    found = _from_working_graph(store, branch, id)
    store.graph.forget_pending()
    store.graph.write(found, committed=True)
    store.graph.write(
        {kind: {id: Change(new, old) for id, (old, new) in by_id.items()} for kind, by_id in found.items()}
    )


def _from_working_graph(store: Store, branch: str, id: str | None) -> Changes:
    found = changes.between(commits.working(store), commits.snapshot_of(store, commits.read(store, id) if id else None))
    refs.set_current_branch(store, branch)
    refs.move_head(store, id)
    return found


def still_private(found: Changes, author: str) -> Changes:
    """Going back to before a record was made private must not let it out."""
    edits = no_changes()
    for kind in TEXT_FIELD:
        for id, (old, new) in found[kind].items():
            was_private = any(face.fields.get("private") for face in faces(kind, old))
            if new and was_private and (shown := faces(kind, new)) and not shown[0].fields.get("private"):
                edits[kind][id] = Change(new, lines.encode(_marked_private(lines.decode(new), author)))
    return edits


def _marked_private(record: Record, author: str) -> Record:
    """The mark is a version beside the others, so an open conflict keeps its sides."""
    stamp = new_stamp(author)
    mark = Version(stamp, (), ((("private",), Cell(stamp, b"true")),))
    return union(record, Record(record.id, record.created, (mark,)))
