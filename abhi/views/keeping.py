"""A file keeps what it already holds, even records that this machine would not send to it."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from abhi.model import line as lines
from abhi.model import review, stand_in
from abhi.model.kinds import EDGES, KINDS, NODES, TEXT_FIELD, Kind
from abhi.model.record import union
from abhi.snapshot import changes, patch
from abhi.snapshot import tree as trees
from abhi.snapshot.changes import Change, Changes, no_changes
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.views import quotes, view_rule

KnownIds = Callable[[Kind, Iterable[str]], set[str]]  # those of these ids that this memory has a record of


def covers(ours: bytes | None, theirs: bytes) -> bool:
    """Whether our line holds or replaces every version of theirs."""
    if ours is None or ours == theirs:
        return ours is not None
    record = lines.decode(ours)
    return union(record, lines.decode(theirs)).versions == record.versions


def would_drop(sent: Snapshot, held: Snapshot) -> bool:
    """Whether the file holds a version that `sent` neither holds nor replaces."""
    differing = (change for by_id in changes.between(sent, held).values() for change in by_id.values())
    return any(theirs and not covers(ours, theirs) for ours, theirs in differing)


def kept_records(sent: Snapshot, allowed: Snapshot, held: Snapshot, view: View, known: KnownIds) -> Changes:
    """Return the changes that add to `sent`, the records in `view`, those that the file (`held`) must keep.

    `allowed` is all of this memory that the file's own view holds, without what is private or ignored. A record that
    this memory has and `allowed` lacks is not kept. Nor is one in `view` that is still to be pulled.
    """
    differing, kept = changes.between(sent, held), no_changes()
    for kind in KINDS:
        left = {id: (ours, theirs) for id, (ours, theirs) in differing[kind].items() if theirs}
        left = {id: pair for id, pair in left.items() if not covers(*pair)}
        originals = {id: stand_in.original_of(theirs) or id for id, (_, theirs) in left.items()}
        newest = allowed.find(kind, {*left, *originals.values()})
        here = known(kind, set(originals.values()) - newest.keys())
        replaced = sent.find(kind, set(originals.values()) - left.keys())  # by the original, or a new stand-in for it
        for id, (ours, theirs) in left.items():
            line = None
            if id in newest:
                line = _newest_that_may_go(kind, newest[id], theirs, ours)
            elif (original := originals[id]) in newest:
                line = None if original in replaced else _stand_in_or_deletion(newest[original], theirs)
            elif original not in here and not (kind in TEXT_FIELD and view_rule.holds(view, kind, theirs)):
                line = theirs
            if line and line != ours:
                kept[kind][lines.key(line).id] = Change(ours, line)
    return kept


def with_edges_of(snapshot: Snapshot, allowed: Snapshot) -> Snapshot:
    """The snapshot with every edge of `allowed` that it lacks. A cut then drops those whose ends are not there."""
    differing = changes.between(_edges(snapshot), _edges(allowed))[EDGES]
    return patch.apply(snapshot, {EDGES: {id: change for id, change in differing.items() if not change.old}})


def quotes_in(held: Snapshot) -> set[str]:
    """The words of conversations that a file's nodes quote."""
    versions = (fields for line in held.lines_with(NODES, quotes.IN_A_LINE) for fields in lines.parts(line).all_fields)
    return {words for fields in versions for words in quotes.quoted(fields)}


def _newest_that_may_go(kind: Kind, newest: bytes, held: bytes, sent: bytes | None) -> bytes | None:
    """Choose the line to write: deletions and changes such as an end of validity go out, but new wording does not."""
    if not covers(newest, held):
        is_to_be_pulled = sent is not None
        return None if is_to_be_pulled else held
    if not _says_more(kind, newest, held):
        return newest
    return lines.encode(union(lines.decode(sent), lines.decode(held))) if sent else held


def _stand_in_or_deletion(original: bytes, held: bytes) -> bytes:
    return held if lines.decode(original).live else original


def _says_more(kind: Kind, newest: bytes, held: bytes) -> bool:
    found, before = lines.parts(newest), lines.parts(held).all_fields
    live = [fields for fields, head in ((found.fields, found.head), *found.others) if not (head and head.deleted)]
    if kind == NODES:
        return any(all(review.says_more(fields, old) for old in before) for fields in live)
    return kind in TEXT_FIELD and any(fields not in before for fields in live)


def _edges(snapshot: Snapshot) -> Snapshot:
    return replace(snapshot, tree=trees.empty() | {EDGES: snapshot.tree[EDGES]})
