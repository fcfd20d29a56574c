"""The records that were purged here. No file brings one back, whatever versions of it that file has."""

from collections.abc import Iterable, Set

from msgspec.structs import replace

from abhi import canonical
from abhi.model import line as lines
from abhi.model import sides, stand_in
from abhi.model.kinds import MEMORY_KINDS, Kind
from abhi.model.record import bury, new_stamp, succeed, union
from abhi.snapshot.changes import Change, Changes
from abhi.store.protocol import Store

PURGED = "purged/"
CLEANED = "cleaned/"  # records that stayed, each with a fingerprint of every value that it lost


def remember(store: Store, kind: Kind, ids: Iterable[str]) -> None:
    for id in ids:
        store.settings.set(f"{PURGED}{kind}/{id if kind in MEMORY_KINDS else _unspelled(id)}", "")


def remember_values(store: Store, kind: Kind, id: str, values: Iterable[bytes]) -> None:
    """The record stays, and may never again hold one of these values."""
    name = f"{CLEANED}{kind}/{id}"
    fingerprints = {*(store.settings.get(name) or "").split(), *(_fingerprint(id, value) for value in values)}
    store.settings.set(name, " ".join(sorted(fingerprints)))


def kept_out(store: Store, found: Changes, author: str) -> Changes:
    """The changes, with a tombstone in place of any live version of a purged record or of its stand-in.

    A window or a repo is left out instead, since its tombstone would spell its name.
    """
    result = dict(found)
    for kind, by_id in found.items():
        purged = store.settings.under(f"{PURGED}{kind}/").keys() if by_id else set()
        if purged and kind in MEMORY_KINDS:
            result[kind] = by_id | _buried(by_id, {*purged, *map(stand_in.id_for, purged)}, author)
        elif purged:
            result[kind] = {id: change for id, change in by_id.items() if change.old or _unspelled(id) not in purged}
        cleaned = store.settings.under(f"{CLEANED}{kind}/") if by_id else {}
        if ids := result[kind].keys() & cleaned.keys():
            again = {id: _cleaned(kind, result[kind][id], set(cleaned[id].split())) for id in ids}
            result[kind] = result[kind] | again
    return result


def _cleaned(kind: Kind, change: Change, purged: Set[str]) -> Change:
    """A restore, or an edit that was made elsewhere before the purge, carries old values. Ours take their place.

    Each version is replaced on its own, so a conflict keeps its sides and their authors.
    """
    if change.new is None:
        return change
    arriving, before = lines.decode(change.new), lines.decode(change.old) if change.old else None
    shown = sides.read(kind, before).sides if before else []
    present, held = shown[0].cells if shown else {}, {cell for side in shown for cell in side.cells.values()}
    result = arriving
    for version in arriving.live:
        returning = {
            name for name, cell in version.cells if cell not in held and _fingerprint(arriving.id, cell.value) in purged
        }
        if returning:
            cells = {name: cell for name, cell in version.cells if name not in returning}
            cells |= {name: present[name] for name in returning & present.keys()}
            stamp = replace(version.stamp, id=new_stamp("").id)
            result = union(result, succeed(replace(arriving, versions=(version,)), stamp, cells))
    return change if result is arriving else Change(change.old, lines.encode(result))


def _buried(by_id: dict[str, Change], purged: Set[str], author: str) -> dict[str, Change]:
    buried = {}
    for id in by_id.keys() & purged:
        old, new = by_id[id]
        if new and (arriving := lines.decode(new)).live:
            # Our tombstone's scope is the one that the purge has cleaned.
            tombstone = bury(lines.decode(old) if old else arriving, new_stamp(author), arriving.known)
            buried[id] = Change(old, lines.encode(tombstone))
    return buried


def _fingerprint(id: str, value: bytes) -> str:
    return canonical.fingerprint("purged", id, value)


def _unspelled(group_id: str) -> str:
    return canonical.fingerprint("purged", group_id)
