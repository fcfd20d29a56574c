"""Adding records whose ids are derived from their source, such as imported turns and extracted nodes.

Such a record is added once. If the user deletes or purges it, it stays out. If only an `undo` removed it, it may be
added again, so an undo's versions have ids that any machine can recognise.
"""

from collections.abc import Iterable, Mapping

from abhi import canonical, times
from abhi.history import purged
from abhi.model import edits, review, schema
from abhi.model import line as lines
from abhi.model.kinds import NODES, Kind
from abhi.model.record import Stamp
from abhi.snapshot.changes import Change
from abhi.store.protocol import Store
from abhi.workspace.draft import Draft


def undo_stamp(author: str, time: str = "") -> Stamp:
    time = time or times.now()
    return Stamp(time, canonical.fingerprint("undo", time, author), author)


def was_undone(line: bytes) -> bool:
    """Whether the record is deleted, and by nothing but an undo."""
    return lines.TOMBSTONE in line and all(
        version.deleted and version.stamp == undo_stamp(version.stamp.by, version.stamp.at)
        for version in lines.decode(line).versions
    )


def blocked_ids(store: Store, kind: Kind, ids: Iterable[str]) -> set[str]:
    """Return the ids that an import must skip: existing, deleted or purged."""
    wanted = set(ids)
    held = {id for id, line in store.graph.lines(kind, wanted).items() if not was_undone(line)}
    return held | purged.among(store, kind, wanted - held)


def insert_derived(draft: Draft, kind: Kind, fresh: Mapping[str, bytes]) -> None:
    """Write new records, which the caller has checked against `blocked_ids`. Nodes are marked unreviewed."""
    if not fresh:
        return
    if kind == NODES:
        fresh = {id: _unreviewed(line) for id, line in fresh.items()}
    schema.check_input(max(fresh.values(), key=len))
    schema.check(kind, b"\n".join(fresh.values()) + b"\n")
    changes = {id: Change(None, line) for id, line in fresh.items()}
    for id, tombstone in draft.graph.lines(kind, fresh).items():
        revived = edits.rewrite(kind, lines.decode(tombstone), lines.parts(fresh[id]).fields, draft.stamp())
        changes[id] = Change(tombstone, lines.encode(revived))
    draft.write({kind: changes})


def _unreviewed(fresh: bytes) -> bytes:
    node = lines.parts(fresh)
    fields = review.marked(node.fields, reviewed=False)
    return fresh if fields is node.fields else lines.fresh(node.created, node.id, fields)
