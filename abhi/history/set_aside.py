"""Keeping this machine's edits through the undo of a pull.

Undoing an edit writes a version that has to reach the machines that saw the edit. Undoing the pull before it goes
back to an earlier commit, which lacks that version, and the edit would return with the next sync.
"""

from abhi.merge.overlay import appearance
from abhi.model import line as lines
from abhi.model.face import faces
from abhi.model.kinds import KINDS
from abhi.model.record import union
from abhi.snapshot.changes import Change, Changes, no_changes
from abhi.store.protocol import Store


def after_reset(store: Store, reset: Changes, since: int) -> Changes:
    """Deal with the versions that a reset took out, and that were written after the operation `since`.

    Return the edits that put back those that make no difference to readers. The others hold something of the pull,
    so they are set aside until that is pulled again.
    """
    edits = no_changes()
    for kind in KINDS:
        written = store.journal.written_after(since, kind) & reset[kind].keys()
        now, earlier, aside = store.graph.lines(kind, written), store.journal.set_aside_among(kind, written), {}
        for id in written:
            if (ours := reset[kind][id].old) is None:
                continue
            if appearance(faces(kind, ours)) == appearance(faces(kind, now.get(id))):
                edits[kind][id] = Change(now.get(id), _joined(ours, now.get(id)))
            else:
                aside[id] = _joined(ours, earlier.get(id))
        store.journal.set_aside(kind, aside)
    return edits


def rejoined(store: Store, arriving: Changes) -> Changes:
    """A pull's changes, with each version that was set aside merged into the record that it had replaced."""
    result = dict(arriving)
    for kind, by_id in arriving.items():
        for id, ours in store.journal.set_aside_among(kind, by_id.keys()).items():
            old, new = by_id[id]
            if new and (_known(new) - _known(old)) & _known(ours):
                result[kind] = dict(by_id) if result[kind] is by_id else result[kind]
                result[kind][id] = Change(old, _joined(new, ours))
    return result


def _known(line: bytes | None) -> set[str]:
    return lines.decode(line).known if line else set()


def _joined(line: bytes, other: bytes | None) -> bytes:
    return lines.encode(union(lines.decode(line), lines.decode(other))) if other else line
