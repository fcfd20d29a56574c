"""Keeping this machine's edits through the undo of a pull.

Undoing an edit writes a version that has to reach the machines that saw the edit. Undoing the pull before it goes
back to an earlier commit, which lacks that version, and the edit would return with the next sync.
"""

from collections.abc import Set

from abhi.canonical import fingerprint
from abhi.history import refs
from abhi.merge.overlay import appearance
from abhi.model import edits
from abhi.model import line as lines
from abhi.model.kinds import EDGES, KINDS, NODES, Kind
from abhi.model.record import union
from abhi.model.visible import visible_records
from abhi.snapshot.changes import Change, Changes, no_changes
from abhi.store.protocol import Store
from abhi.store.setting_keys import SET_ASIDE_ON


def after_reset(store: Store, reset: Changes, since: int) -> Changes:
    """Preserve the local versions that a reset removed and that were written after the operation `since`.

    Return the edits that put back those that make no difference to readers. The others hold something of the pull,
    so they are set aside until that is pulled again. So is a record whose conflict was split: it replaces the pulled
    side, and must not travel without the record that now holds that side.
    """
    put_back = no_changes()
    for kind in KINDS:
        written = store.journal.written_after(since, kind) & reset[kind].keys()
        now, earlier, aside = store.graph.lines(kind, written), _set_aside_here(store, kind, written), {}
        removed = {id: ours for id in written if (ours := reset[kind][id].old)}
        split = {lines.key(ours).created for id, ours in removed.items() if id not in now and edits.is_split_off(ours)}
        for id, ours in removed.items():
            looks_the_same = appearance(visible_records(kind, ours)) == appearance(visible_records(kind, now.get(id)))
            if looks_the_same and lines.key(ours).created not in split:
                put_back[kind][id] = Change(now.get(id), _joined(ours, now.get(id)))
            else:
                aside[id] = _joined(ours, earlier.get(id))
        store.journal.set_aside(kind, aside)
        SET_ASIDE_ON.set_many(store, {fingerprint(kind, id): refs.current_branch(store) for id in aside})
    return put_back


def rejoined(store: Store, arriving: Changes) -> Changes:
    """A pull's changes, with each version that was set aside merged into the record that it had replaced."""
    result = dict(arriving)
    for kind, by_id in arriving.items():
        for id, ours in _set_aside_here(store, kind, by_id.keys()).items():
            old, new = by_id[id]
            if new and (_known(new) - _known(old)) & _known(ours):
                result[kind] = dict(by_id) if result[kind] is by_id else result[kind]
                result[kind][id] = Change(old, _joined(new, ours))
    return result


def other_sides(store: Store) -> Changes:
    """The set-aside records that belong with those that have rejoined the working graph.

    Resolving a conflict, or undoing that, splits it: the record's new version replaces every side, and the others
    become records of their own. No other machine may have those, so they must return when that version does.
    """
    found = no_changes()
    if not (aside := {(kind, id): line for kind, id, line in store.journal.all_set_aside()}):
        return found
    held = {kind: store.graph.lines(kind, [id for of, id in aside if of == kind]) for kind in KINDS}
    absent = {(kind, id): line for (kind, id), line in aside.items() if id not in held[kind]}
    returned = {  # the sides of one record share its creation time
        (kind, lines.key(line).created)
        for (kind, id), line in (aside.items() if absent else ())
        if id in held[kind] and lines.decode(line).heads <= _known(held[kind][id])
    }
    for (kind, id), line in absent.items():
        if (kind, lines.key(line).created) in returned and edits.is_split_off(line):
            found[kind][id] = Change(None, line)
    for (kind, id), line in absent.items():
        for ends in (set(edge.endpoints) for edge in visible_records(kind, line) if kind == EDGES):
            if ends & found[NODES].keys() and ends <= {*found[NODES], *store.graph.lines(NODES, ends)}:
                found[kind][id] = Change(None, line)
    return found


def _set_aside_here(store: Store, kind: Kind, ids: Set[str]) -> dict[str, bytes]:
    """Those of these records that were set aside on the current branch. Another branch's work must not join a pull."""
    found = store.journal.set_aside_among(kind, ids)
    return {
        id: line
        for id, line in found.items()
        if SET_ASIDE_ON.get(store, fingerprint(kind, id)) == refs.current_branch(store)
    }


def _known(line: bytes | None) -> set[str]:
    return lines.decode(line).known if line else set()


def _joined(line: bytes, other: bytes | None) -> bytes:
    return lines.encode(union(lines.decode(line), lines.decode(other))) if other else line
