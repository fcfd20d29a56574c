"""The purge guard: what was purged here stays out, and a rewrite that was made elsewhere without it comes in."""

from collections.abc import Callable, Collection, Iterable, Mapping, Set

from msgspec import Struct
from msgspec.structs import replace

from abhi import canonical
from abhi.model import line as lines
from abhi.model import provenance, sides, stand_in
from abhi.model.kinds import MEMORY_KINDS, NODES, TURNS, Kind
from abhi.model.record import Cell, Name, Record, Version, bury, new_stamp, succeed, unflatten, union
from abhi.model.review import WORK
from abhi.snapshot.changes import Change, Changes
from abhi.store.protocol import Store, settings_among

PURGED = "purged/"  # deleted records; a node's value lists the versions whose content may not return
CLEANED = "cleaned/"  # a fingerprint of every value that a record lost
_VERSIONS = "versions"  # starts such a list. A record without one never returns.
_CONTENT, _LABEL, _PROJECT = ("content",), ("label",), ("project",)
_STANDS_FOR = f'"{stand_in.FIELD}":'.encode()


class _Purge(Struct, frozen=True):
    """What this machine remembers of the purges of one record."""

    deleted: bool
    values: Set[str] = frozenset()  # fingerprints
    versions: Set[str] | None = None  # those whose content may not return; None: no version may


def remember(store: Store, kind: Kind, id: str, versions: Iterable[str] | None = None) -> None:
    """The record is deleted for good. Given `versions`, it may return with content that none of them wrote."""
    name = f"{PURGED}{kind}/{_key(kind, id)}"
    earlier = (store.settings.get(name) or "").split()[1:]
    store.settings.set(name, "" if versions is None else " ".join([_VERSIONS, *sorted({*earlier, *versions})]))


def remember_values(store: Store, kind: Kind, id: str, values: Iterable[bytes]) -> None:
    """The record may never again receive one of these values."""
    name = f"{CLEANED}{kind}/{id}"
    fingerprints = {*(store.settings.get(name) or "").split(), *(_fingerprint(id, value) for value in values)}
    store.settings.set(name, " ".join(sorted(fingerprints)) or None)


def among(store: Store, kind: Kind, ids: Collection[str]) -> set[str]:
    """Those of these records that a purge has deleted."""
    keys = {_key(kind, id): id for id in ids}
    return {keys[key] for key in settings_among(store.settings, f"{PURGED}{kind}/", keys)}


def only_in(newer: Store, store: Store, kind: Kind, ids: Iterable[str]) -> set[str]:
    """Those of these records from which `newer` has purged more than `store` has."""
    by_id = dict.fromkeys(ids, Change(None, None))
    known = _purges(store, kind, by_id)
    return {
        id
        for id, purge in _purges(newer, kind, by_id).items()
        if id not in known or purge.deleted > known[id].deleted or not purge.values <= known[id].values
    }


def inherit(store: Store, newer: Store) -> None:
    """Remember every purge that another database does."""
    for name, versions in newer.settings.under(PURGED).items():
        if store.settings.get(PURGED + name) is None:
            store.settings.set(PURGED + name, versions)
    for name, values in newer.settings.under(CLEANED).items():
        own = (store.settings.get(CLEANED + name) or "").split()
        store.settings.set(CLEANED + name, " ".join(sorted({*own, *values.split()})))


def kept_out(store: Store, found: Changes, author: str, *, rewrites: bool = False) -> Changes:
    """The changes without purged text: a tombstone in place of a purged record, or our value in place of a purged one.

    `rewrites` says that the versions are other machines' own, so that their ids tell who wrote each value. Then a
    purged node comes back if its content is new. A window or a repo is left out, since its tombstone would spell its
    name.
    """
    result = dict(found)
    for kind, by_id in found.items():
        purges = _purges(store, kind, by_id) if by_id else {}
        if not purges:
            continue
        result[kind], ours = dict(by_id), store.graph.lines(kind, purges)
        for id, purge in purges.items():
            old, new = by_id[id]
            if purge.deleted and kind not in MEMORY_KINDS:
                if not old:
                    del result[kind][id]
            elif new:
                arriving, own = lines.decode(new), lines.decode(ours[id]) if id in ours else None
                screened = _screened(kind, arriving, own, purge, author, rewrites=rewrites)
                if screened is not arriving:
                    result[kind][id] = Change(old, lines.encode(screened))
    return result


def _purges(store: Store, kind: Kind, by_id: dict[str, Change]) -> dict[str, _Purge]:
    keys = {_key(kind, id): id for id in by_id}
    deleted = {keys[key]: value for key, value in settings_among(store.settings, f"{PURGED}{kind}/", keys).items()}
    cleaned = settings_among(store.settings, f"{CLEANED}{kind}/", by_id)
    purges = {
        id: _Purge(id in deleted, set(cleaned.get(id, "").split()), set(listed.split()) if listed else None)
        for id in deleted.keys() | cleaned.keys()
        for listed in [deleted.get(id)]
    }
    return purges | dict.fromkeys(_made_from_purged(store, kind, by_id), _Purge(deleted=True))


def _made_from_purged(store: Store, kind: Kind, by_id: dict[str, Change]) -> list[str]:
    """The stand-ins of purged records, and the notes of work that were built from purged turns."""
    originals: dict[str, set[str]] = {}
    turns: dict[str, set[str]] = {}
    for id, (_, new) in by_id.items():
        if new and _STANDS_FOR in new:
            named = {str(fields.get(stand_in.FIELD)) for fields in lines.parts(new).all_fields}
            originals[id] = {original for original in named if stand_in.id_for(original) == id}
        if new and kind == NODES and provenance.WORK_NOTE in new:
            turns[id] = set().union(*map(provenance.summarised_turns, lines.parts(new).all_fields))
    found = []
    for of, sources in ((kind, originals), (TURNS, turns)):
        gone = among(store, of, set().union(*sources.values()))
        found += [id for id, ids in sources.items() if ids & gone]
    return found


def _screened(
    kind: Kind, arriving: Record, own: Record | None, purge: _Purge, author: str, *, rewrites: bool
) -> Record:
    shown = sides.read(kind, own).sides if own else []
    held = {cell for side in shown for cell in side.cells.values()}

    def is_purged(name: Name, cell: Cell) -> bool:
        was_written_then = name == _CONTENT and cell.writer.id in (purge.versions or ())
        return cell not in held and (was_written_then or _fingerprint(arriving.id, cell.value) in purge.values)

    def may_stay(version: Version) -> bool:
        if not purge.deleted or (shown and purge.versions is not None):
            return True
        return rewrites and purge.versions is not None and _is_rewrite(version, is_purged)

    result, refused = arriving, []
    for version in arriving.live:
        cleaned = without(version, is_purged, shown[0].cells if shown else {})
        if not may_stay(version):
            refused.append(replace(version, cells=tuple(cleaned.items())))
        elif cleaned != dict(version.cells):
            stamp = replace(version.stamp, id=new_stamp("").id)
            result = union(result, succeed(replace(arriving, versions=(version,)), stamp, cleaned))
    if not refused:
        return result
    # Our tombstone's scope is the one that the purge has cleaned.
    dead, tombstones = replace(arriving, versions=tuple(refused)), [one for one in arriving.versions if one.deleted]
    replaced = {*dead.known, *replace(arriving, versions=tuple(tombstones)).known}
    return union(result, bury(own if own and not own.live else dead, new_stamp(author), replaced))


def _is_rewrite(version: Version, is_purged: Callable[[Name, Cell], bool]) -> bool:
    """Whether somebody edited the node so that its content and project were not purged. Nobody wrote a note of work."""
    cells = dict(version.cells)
    if not version.replaces or _CONTENT not in cells or unflatten(version.cells).get("node_type") == WORK:
        return False
    return not any(is_purged(name, cells[name]) for name in (_CONTENT, _PROJECT) if name in cells)


def without(version: Version, is_purged: Callable[[Name, Cell], bool], clean: Mapping[Name, Cell]) -> dict[Name, Cell]:
    """A version's cells, with those of `clean` in place of the purged ones. A label cut from one goes too."""
    cells = dict(version.cells)
    names = {name for name, cell in version.cells if is_purged(name, cell)}
    if _CONTENT in names and _LABEL in cells and sides.follows_text(cells[_LABEL], [cells[_CONTENT]]):
        names.add(_LABEL)
    kept = {name: cell for name, cell in cells.items() if name not in names}
    return kept | {name: clean[name] for name in names & clean.keys()}


def _fingerprint(id: str, value: bytes) -> str:
    return canonical.fingerprint("purged", id, value)


def _key(kind: Kind, id: str) -> str:
    """The id of a window or repo spells its name, so only a fingerprint of it is kept."""
    return id if kind in MEMORY_KINDS else canonical.fingerprint("purged", id)
