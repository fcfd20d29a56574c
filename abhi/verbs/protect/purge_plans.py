"""What a purge does to one record: the line that takes the place of its old ones, and what may not return."""

from collections.abc import Callable, Collection, Iterator, Mapping, Set
from functools import reduce

from msgspec import Struct
from msgspec.structs import replace

from abhi.history import purged
from abhi.model import edits, quote_versions, sides, stand_in
from abhi.model import line as lines
from abhi.model.kinds import ENDS, MEMORY_KINDS, NODES, Kind
from abhi.model.purge_versions import purge_ids, purge_stamp
from abhi.model.record import Cell, Name, Record, Version, new_stamp, supersede, unflatten, union
from abhi.views.redaction import Redactor

_CONTENT = ("content",)
_QUOTES = ("evidence_records", "source_prompt")

Offends = Callable[[Name, Cell], bool]


class PurgePlan(Struct, frozen=True):
    kind: Kind
    id: str
    old_lines: Set[bytes]  # wherever one stands, in the graph or in a commit, `final` takes its place
    final: bytes | None
    deleted: bool
    values: Set[bytes] = frozenset()  # that the record may not receive again
    versions: Set[str] | None = None  # of a deleted node: those whose content may not return
    cleaned: Mapping[bytes, bytes] = {}  # in place of `final`, for the old lines that have a clean side of their own


def for_found(
    kind: Kind,
    id: str,
    present: bytes | None,
    held: Set[bytes],
    redactor: Redactor,
    author: str,
    on_other_branches: Set[bytes] = frozenset(),
) -> PurgePlan:
    """Plan the purge of a record. It stays if some side of it no longer matches, and is deleted otherwise.

    `held` are its lines that match the pattern, or all its lines if there is none. Where one of those is current on
    another branch, it is deleted there: the present line would bring this branch's work along.
    """
    offends = _matching(redactor) if redactor.patterns else _holds_text
    old_lines = {*held, *filter(None, [present])}
    records = list(map(lines.decode, old_lines))
    clean = {line: side for line in old_lines if redactor.patterns and (side := _clean_side(kind, line, offends))}
    if kind not in MEMORY_KINDS:  # the id of a window or repo spells its name, so no tombstone can stay
        if present not in clean:
            return PurgePlan(kind, id, old_lines, None, deleted=True)
        return PurgePlan(kind, id, old_lines, present, deleted=False, values=_values(records, offends))
    left_behind = (on_other_branches & held) - clean.keys() if present in clean else set()
    tombstones = {line: _tombstone(kind, lines.decode(line), offends, author) for line in left_behind}
    cleaned = {
        line: lines.encode(_cleaned(_outliving(lines.decode(line), tombstones.values()), offends, side, author))
        for line, side in clean.items()
    }
    cleaned = {line: quote_versions.with_quote_version(kind, new, by_person=True) for line, new in cleaned.items()}
    if present and present in cleaned:
        cleaned |= {line: lines.encode(tombstone) for line, tombstone in tombstones.items()}
        return PurgePlan(kind, id, old_lines, cleaned[present], False, _values(records, offends), cleaned=cleaned)
    # The tombstone must not replace a rewrite that only another branch, or a pull that was undone, has brought.
    doomed = [lines.decode(line) for line in old_lines - cleaned.keys()] or records
    final = _tombstone(kind, reduce(union, doomed), offends, author)
    return replace(_deleting(kind, id, old_lines, lines.encode(final), offends), cleaned=cleaned)


def _tombstone(kind: Kind, record: Record, offends: Offends, author: str) -> Record:
    (version,) = edits.delete(kind, record, purge_stamp(author)).versions
    return replace(record, versions=(_without_scope(version, offends),))


def _outliving(record: Record, tombstones: Collection[Record]) -> Record:
    """The record, in which each version also replaces the tombstones of its own ancestors, so they cannot conflict."""

    def extended(version: Version) -> Version:
        ids = {id for tombstone in tombstones if tombstone.replaced <= set(version.replaces) for id in tombstone.heads}
        return replace(version, replaces=tuple(sorted({*version.replaces, *ids})))

    return replace(record, versions=tuple(map(extended, record.versions)))


def _clean_side(kind: Kind, line: bytes, offends: Offends) -> dict[Name, Cell] | None:
    """The cells of the first side that does not match, or that matches only in quotes from before it was rewritten."""
    for side in sides.read(kind, lines.decode(line)).sides:
        content = side.cells.get(_CONTENT)
        matching = {name: cell for name, cell in side.cells.items() if offends(name, cell)}
        if all(name[0] in _QUOTES and content and cell.writer != content.writer for name, cell in matching.items()):
            return {name: cell for name, cell in side.cells.items() if name not in matching}
    return None


def for_notice(kind: Kind, id: str, present: bytes, held: Set[bytes], author: str) -> PurgePlan:
    """Plan the purge of a record that was purged elsewhere: it keeps its content, and loses its earlier lines."""
    record, purges = lines.decode(present), purge_ids(present)

    def is_from_before(line: bytes) -> bool:
        return any(not purges <= {version.stamp.id, *version.replaces} for version in lines.decode(line).live)

    old_lines = set(filter(is_from_before, held))
    if not record.live:
        return _deleting(kind, id, old_lines, present, _holds_text)
    if present in old_lines:  # a version that readers see past may still carry the text
        present = lines.encode(supersede(record, new_stamp(author), sides.read(kind, record).sides[0].cells))
        present = quote_versions.with_quote_version(kind, present, by_person=True)
    return PurgePlan(kind, id, old_lines, present, deleted=False)


def for_stand_in(kind: Kind, id: str, present: bytes | None, held: Set[bytes], author: str) -> PurgePlan:
    """Plan the purge of a stand-in whose original was purged elsewhere. If somebody has edited it, their work stays."""
    old_lines = set(filter(stand_in.original_of, held))
    if present and present not in old_lines:
        return PurgePlan(kind, id, old_lines, present, deleted=False)
    tombstones = (
        [edits.delete(kind, reduce(union, map(lines.decode, old_lines)), new_stamp(author))] if old_lines else []
    )
    return PurgePlan(kind, id, old_lines, next(map(lines.encode, tombstones), None), deleted=True)


def _deleting(kind: Kind, id: str, old_lines: Set[bytes], final: bytes, offends: Offends) -> PurgePlan:
    """Plan a deletion. Only a node can be rewritten elsewhere, so only its plan tells old text from new."""
    if kind != NODES:
        return PurgePlan(kind, id, old_lines, final, deleted=True)
    records = list(map(lines.decode, old_lines))
    clean = {cell.writer.id for name, cell in _cells(records) if name == _CONTENT and not offends(name, cell)}
    return PurgePlan(kind, id, old_lines, final, True, _values(records, offends), lines.decode(final).known - clean)


def _cleaned(record: Record, offends: Offends, clean: dict[Name, Cell], author: str) -> Record:
    """The record with a successor of each version, so that a conflict between clean sides stays as it is."""
    result = record
    for version in record.versions:
        stamp = purge_stamp(author)
        stamp = stamp if len(record.versions) == 1 else replace(version.stamp, id=stamp.id)
        cells = purged.without(version, offends, {} if version.deleted else clean)
        (successor,) = supersede(replace(record, versions=(version,)), stamp, cells).versions
        result = union(result, replace(record, versions=(replace(successor, deleted=version.deleted),)))
    return result


def _without_scope(tombstone: Version, offends: Offends) -> Version:
    """Remove from a tombstone the scope fields that hold the purged text."""
    return replace(tombstone, cells=tuple(item for item in tombstone.cells if item[0][0] in ENDS or not offends(*item)))


def _matching(redactor: Redactor) -> Offends:
    def offends(name: Name, cell: Cell) -> bool:
        fields = unflatten([(name, cell)])
        return redactor.fields(fields) != fields

    return offends


def _holds_text(name: Name, _cell: Cell) -> bool:
    return name[0] in purged.TEXT_FIELDS


def _cells(records: list[Record]) -> Iterator[tuple[Name, Cell]]:
    return (item for record in records for version in record.versions for item in version.cells)


def _values(records: list[Record], offends: Offends) -> set[bytes]:
    return {cell.value for name, cell in set(_cells(records)) if offends(name, cell)}
