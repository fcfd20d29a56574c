"""Moving this machine to another commit. Neither move writes versions, so neither travels."""

from urllib.parse import quote, unquote

from abhi.history import commits, refs
from abhi.model import line as lines
from abhi.model.face import faces
from abhi.model.kinds import TEXT_FIELD, Kind
from abhi.model.record import Cell, Record, Version, new_stamp, union
from abhi.snapshot import changes
from abhi.snapshot.changes import Change, Changes, no_changes
from abhi.store.protocol import Store

_LEFT_PRIVATE = "left-private/"


def reset(store: Store, branch: str, id: str | None, author: str) -> Changes:
    """Put `branch` at a commit, and make the working graph that commit's. Nothing may be pending."""
    found = _from_working_graph(store, branch, id)
    store.graph.write(found, committed=True)
    store.graph.write(still_private(store, found, author))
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


def still_private(store: Store, found: Changes, author: str) -> Changes:
    """Going back to before a record was made private must not let it out, even if it has been away in between."""
    edits = no_changes()
    if not store.graph.was_ever_private():
        return edits
    for kind in TEXT_FIELD:
        for id in _last_seen_private(store, kind, found[kind]):
            new = found[kind][id].new
            if new and (shown := faces(kind, new)) and not shown[0].fields.get("private"):
                edits[kind][id] = Change(new, lines.encode(_marked_private(lines.decode(new), author)))
    return edits


def mark_returned(store: Store, author: str) -> None:
    """Mark the records that left while private, and that a pull or merge has brought back in an earlier form."""
    found = no_changes()
    for kind in TEXT_FIELD:
        held = store.graph.lines(kind, left_private(store, kind))
        found[kind] = {id: Change(None, line) for id, line in held.items()}
    store.graph.write(still_private(store, found, author))


def left_private(store: Store, kind: Kind) -> set[str]:
    """The records that were private when a reset took them out of the working graph."""
    return {unquote(name) for name in store.settings.under(f"{_LEFT_PRIVATE}{kind}/")}


def _last_seen_private(store: Store, kind: Kind, found: dict[str, Change]) -> set[str]:
    """A tombstone keeps the mark, but a reset can take that away too. So what leaves while private is noted."""
    noted = left_private(store, kind) & found.keys()
    private = {id for id, (old, _) in found.items() if has_mark(old) or (id in noted and not faces(kind, old))}
    for id in private | noted:
        stays_away = id in private and not faces(kind, found[id].new)
        store.settings.set(f"{_LEFT_PRIVATE}{kind}/{quote(id)}", "1" if stays_away else None)
    return private


def has_mark(line: bytes | None) -> bool:
    """Whether a record is private. Unlike its faces, this also tells of a deleted one."""
    return line is not None and any(fields.get("private") for fields in lines.parts(line).all_fields)


def _marked_private(record: Record, author: str) -> Record:
    """The mark is a version beside the others, so an open conflict keeps its sides."""
    stamp = new_stamp(author)
    mark = Version(stamp, (), ((("private",), Cell(stamp, b"true")),))
    return union(record, Record(record.id, record.created, (mark,)))
