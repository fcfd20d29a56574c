"""Keeping changes that were rejected in git, by a closed branch or a revert, out of the next write of a file.

Git cannot undo a `waggle pull`, so a rejected branch or a reverted commit lives on in the working graph. This machine
therefore remembers the ids of the versions that it read from or wrote to each file in a work tree. One that the
checked-out file neither holds nor replaces was rejected, or waits on another branch: it stays out.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from abhi import canonical, git
from abhi.diff import compare, visible_records_of
from abhi.errors import NotFoundError
from abhi.model import line as lines
from abhi.model import stand_in
from abhi.model.kinds import EDGES, ENDS, MEMORY_KINDS, NODES, Kind
from abhi.model.record import Record, Version, union
from abhi.snapshot import changes, patch
from abhi.snapshot import chunk as chunks
from abhi.snapshot.changes import Change, Changes, no_changes
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.vectors import ChainedVectors
from abhi.store.protocol import Store
from abhi.store.setting_keys import SEEN_VERSIONS
from abhi.views.redaction import Redactor
from abhi.workspace.mentions import Mention, mention

EVERYTHING = "all"  # in place of the ids to send again
_CHUNKS = "chunks"  # in place of a record: the chunks that were noted last, which need no second reading


class Screened(Struct, frozen=True):
    """An export's records, without the changes that were rejected in git."""

    snapshot: Snapshot  # what to write
    left_out: list[Mention] = []  # the changes that stay out, as far as readers would see them
    withdrawn: Changes = {}  # from what the file held to what is written


class Updates(Struct):
    """Version ids to remember and to forget, by the name of their record's setting."""

    added: dict[str, set[str]] = {}
    removed: dict[str, set[str]] = {}
    chunks: frozenset[str] = frozenset()
    afresh: bool = False


class SeenVersions:
    """The versions that this machine has read from or written to one file of a repository."""

    def __init__(self, store: Store, path: Path) -> None:
        self._store = store
        self._seen = SEEN_VERSIONS.below(git.file_id(path))

    def of(self, kind: Kind, id: str) -> set[str]:
        return set(self._seen.get(self._store, self._name(kind, id)) or ())

    def note(self, snapshot: Snapshot) -> None:
        """Remember the versions of a file that was read."""
        self.save(self.updates(Screened(snapshot)))

    def updates(self, written: Screened, *, afresh: bool = False) -> Updates:
        """Return what to remember once `written` is in the file. With `afresh`, it replaces all that was remembered.

        What this machine itself takes out of the file is forgotten: it was not rejected, so it may go in again.
        """
        snapshot, found = written.snapshot, Updates(afresh=afresh)
        noted = set() if afresh else self._seen.get(self._store, _CHUNKS) or set()
        found.chunks = frozenset(chunk.digest[:24] for kind in MEMORY_KINDS for chunk in snapshot.tree[kind])
        for kind in MEMORY_KINDS:
            unread = [chunk for chunk in snapshot.tree[kind] if chunk.digest[:24] not in noted]
            for line in (line for _, data in snapshot.read(kind, unread) for line in chunks.split(data)):
                id, writers = _writers(line)
                found.added[self._name(kind, id)] = writers
            for id, (old, new) in written.withdrawn.get(kind, {}).items():
                if old and (taken_out := _known(old) - _known(new)):
                    found.removed[self._name(kind, id)] = taken_out
        return found

    def save(self, updates: Updates) -> None:
        store = self._store
        with store.writing():
            for name in self._seen.stored(store) if updates.afresh else ():
                self._seen.set(store, name, None)
            for name in sorted(updates.added | updates.removed):
                seen = set(self._seen.get(store, name) or ())
                wanted = seen.union(updates.added.get(name, ())).difference(updates.removed.get(name, ()))
                if wanted != seen:
                    self._seen.set(store, name, wanted or None)
            self._seen.set(store, _CHUNKS, updates.chunks)

    def _name(self, kind: Kind, id: str) -> str:
        return canonical.fingerprint(kind, id)


def screen(
    seen: SeenVersions, outgoing: Snapshot, file: Snapshot, source: Snapshot, resend: Sequence[str], redactor: Redactor
) -> Screened:
    """Put the file's own version in place of each rejected one, except for the records named in `resend`.

    `outgoing` was cut from `source`, which has the originals of its stand-ins.
    """
    differing = changes.between(file, outgoing)
    staying = {kind: dict(_rejected_records(seen, kind, differing[kind], source)) for kind in MEMORY_KINDS}
    resent = _take_resent(staying, differing, resend)
    found = no_changes()
    for kind, by_id in staying.items():
        for id, line in by_id.items():
            found[kind][id] = Change(differing[kind][id].new, _unless_redacted(line, redactor))
            duplicate = stand_in.original_of(differing[kind][id].new) or stand_in.id_for(id)
            if line is None and duplicate in differing[kind] and differing[kind][duplicate].new is None:
                found[kind][duplicate] = Change(None, _unless_redacted(differing[kind][duplicate].old, redactor))
    found[EDGES] |= _dangling_edges(found, differing, outgoing)

    withdrawn, unsent = no_changes(), no_changes()
    for kind in MEMORY_KINDS:
        for id, (old, new) in differing[kind].items():
            if id not in found[kind]:
                withdrawn[kind][id] = Change(old, new)
            elif new:
                unsent[kind][id] = Change(found[kind][id].new, new)
        originals = filter(None, (stand_in.original_of(differing[kind][id].new) for id in resent[kind]))
        withdrawn[kind] |= {id: Change(line, None) for id, line in source.find(kind, originals).items()}
    if not any(found.values()):
        return Screened(outgoing, [], withdrawn)
    vectors = ChainedVectors(outgoing.vectors, file.vectors) if outgoing.vectors.models() else outgoing.vectors
    named = [mention(one) for listed in compare(*visible_records_of(unsent)).values() for one in listed]
    return Screened(replace(patch.apply(outgoing, found), vectors=vectors), named, withdrawn)


def _rejected_records(
    seen: SeenVersions, kind: Kind, differing: dict[str, Change], source: Snapshot
) -> Iterator[tuple[str, bytes | None]]:
    """Each record with a rejected version, and the line to write instead. None leaves the record out."""
    stands_for = {id: original for id, (_, new) in differing.items() if (original := stand_in.original_of(new))}
    originals = source.find(kind, stands_for.values())
    for id, (old, new) in differing.items():
        if new is None:
            continue
        line = _without_rejected(new, old, seen.of(kind, id))
        if (original := stands_for.get(id, "")) in originals:
            in_file = differing[original].old if original in differing else None
            if _without_rejected(originals[original], in_file, seen.of(kind, original)) != originals[original]:
                line = old
        if line != new:
            yield id, line


def _without_rejected(line: bytes, in_file: bytes | None, seen: set[str]) -> bytes | None:
    if not (rejected := seen and seen - _known(in_file)):
        return line
    record, held = lines.decode(line), lines.decode(in_file) if in_file else None
    shown = {(name, cell.value) for version in (held.versions if held else ()) for name, cell in version.cells}

    def is_rejected(version: Version) -> bool:
        """A later edit of one field still carries what a rejected version wrote in the others."""
        if version.deleted and _deletion(version.stamp.at, version.stamp.by) in rejected:
            return True
        return version.stamp.id in rejected or any(
            cell.writer.id in rejected and (name, cell.value) not in shown for name, cell in version.cells
        )

    kept = tuple(version for version in record.versions if not is_rejected(version))
    if kept == record.versions or not kept:
        return line if kept else in_file
    rest = Record(record.id, record.created, kept)
    return lines.encode(union(held, rest) if held else rest)


def _take_resent(
    staying: dict[Kind, dict[str, bytes | None]], differing: Changes, resend: Sequence[str]
) -> dict[Kind, list[str]]:
    """Remove from `staying` the records that the user names, with the edges of such nodes. Return their ids."""
    named: set[str] = set()
    for given in resend:
        start = given.strip()
        matching = {id for by_id in staying.values() for id in by_id if id.startswith((start, start.lower()))}
        if start.lower() == EVERYTHING:
            matching = {id for by_id in staying.values() for id in by_id}
        elif not start or len(matching) != 1:
            amount = "several changes that stay out start" if matching else "no change that stays out starts"
            raise NotFoundError(f"{amount} with {given!r}", "write the file without --resend to list them")
        named |= matching
    named |= {id for id in staying[EDGES] if not named.isdisjoint(_endpoints(differing[EDGES][id].new))}
    resent = {kind: [id for id in by_id if id in named] for kind, by_id in staying.items()}
    for kind, ids in resent.items():
        for id in ids:
            del staying[kind][id]
    return resent


def _dangling_edges(found: Changes, differing: Changes, outgoing: Snapshot) -> dict[str, Change]:
    """The removal of the edges that would lack an end once `found` is applied."""
    if not (found[NODES] or found[EDGES]):
        return {}
    gone = [canonical.encode(id) for id, (_, line) in found[NODES].items() if line is None]
    touching = outgoing.lines_with(EDGES, gone) if any(differing[NODES][id].old for id in found[NODES]) else ()
    edges = {lines.key(line).id: Change(line, line) for line in touching}
    edges |= {id: Change(new, new) for id, (_, new) in differing[EDGES].items() if new} | found[EDGES]
    ends = {end for _, line in edges.values() for end in _endpoints(line)}
    present = {*outgoing.find(NODES, ends - found[NODES].keys()), *(id for id, one in found[NODES].items() if one.new)}
    return {id: Change(old, None) for id, (old, line) in edges.items() if not present.issuperset(_endpoints(line))}


def _unless_redacted(line: bytes | None, redactor: Redactor) -> bytes | None:
    """Return the file's own line, or None if this write must redact text in it."""
    versions = lines.parts(line).all_fields if line and redactor.patterns else ()
    return None if any(redactor.fields(fields) != fields for fields in versions) else line


def _endpoints(edge: bytes | None) -> set[str]:
    versions = lines.parts(edge).all_fields if edge else ()
    return {fields[end] for fields in versions for end in ENDS if end in fields}


def _writers(line: bytes) -> tuple[str, set[str]]:
    """The record's id, and the ids of its versions and of the earlier ones that wrote a field of theirs."""
    found = lines.parts(line)
    heads = [head for head in (found.head, *(head for _, head in found.others)) if head]
    writers = {head.id for head in heads} | {earlier.id for head in heads for earlier in head.kept}
    writers |= {_deletion(found.created if one.at is None else one.at, one.by) for one in heads if one.deleted}
    return found.id, writers if len(heads) > len(found.others) else writers | lines.decode(line).heads


def _deletion(time: str, author: str) -> str:
    """Return an id for a deletion. A rename or a merge writes its tombstone anew, with the same time and author."""
    return canonical.fingerprint("deletion", time, author)


def _known(line: bytes | None) -> set[str]:
    """The ids of the versions that a line holds or replaces."""
    return lines.decode(line).known | _writers(line)[1] if line else set()
