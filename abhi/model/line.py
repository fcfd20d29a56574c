"""A record's byte form: one line of canonical JSON, `[created, id, fields, head, other versions]`.

A line starts with its sort key, so chunks sort and compare lines as bytes, without parsing them.
"""

from collections import defaultdict
from typing import Any

import msgspec
from msgspec import Struct

from abhi import canonical
from abhi.model.kinds import DEFAULTS, SET_FIELDS, Fields, Kind
from abhi.model.record import Cell, Name, Record, Stamp, Version, as_set, flatten, unflatten

SEVERAL_VERSIONS = b",[[{"  # in the line of every record that has more than one, and in few others
TOMBSTONE = b'"deleted":true'  # in the line of every record that has one, and in few others


class Writer(Struct, frozen=True, gc=False, kw_only=True, omit_defaults=True):
    """An earlier version, and the names of the cells it wrote that a later version still has."""

    at: str = ""
    by: str = ""
    id: str
    wrote: list[list[str]]


class Head(Struct, frozen=True, gc=False, kw_only=True, omit_defaults=True):
    """A version's header: its id, time and author, and the versions it replaces. Fields are in canonical order."""

    at: str | None = None  # absent: the record's creation time
    by: str = ""
    deleted: bool = False
    id: str
    kept: list[Writer] = []
    replaces: list[str] = []


class Parts(Struct, frozen=True, gc=False, array_like=True):
    """A parsed line: the first version's fields and head, and in `others` those of any further versions."""

    created: str
    id: str
    fields: dict[str, Any]
    head: Head | None  # None: the version's id derives from its fields
    others: list[tuple[dict[str, Any], Head | None]]

    @property
    def all_fields(self) -> list[Fields]:
        """The fields of each version."""
        return [self.fields, *(fields for fields, _ in self.others)]


class Key(Struct, frozen=True, gc=False, array_like=True):
    """The start of a line, by which lines are sorted."""

    created: str
    id: str


parts = msgspec.json.Decoder(Parts).decode
_keys = msgspec.json.Decoder(Key)
key = _keys.decode
keys = _keys.decode_lines


def sort_key(line: bytes) -> str:
    """The start of the line, up to the end of its id."""
    return canonical.encode(key(line))[:-1].decode()


def sparse(kind: Kind, fields: Fields) -> Fields:
    """Return fields in their stored form: defaults left out, and sets sorted."""
    defaults = DEFAULTS[kind]
    kept = {
        name: value
        for name, value in fields.items()
        if name not in defaults or (value is not None and value != defaults[name])
    }
    for name in SET_FIELDS:
        if name in kept and isinstance(kept[name], list):
            kept[name] = as_set(kept[name])
    return kept


def fresh(created: str, id: str, fields: Fields, stamp: Stamp | None = None) -> bytes:
    """Return the line of a new record. Without a stamp, every machine writes the same line."""
    return single(created, id, fields, _head(created, Version(stamp, (), ())) if stamp else None)


def single(created: str, id: str, fields: Fields, head: Head | None) -> bytes:
    """Return the line of a record that has one version."""
    return canonical.encode((created, id, fields, head, ()))


def without_ancestry(line: bytes) -> bytes:
    """Return the line without its list of replaced versions, which grows with every edit. It reads the same."""
    if b'"replaces":[' not in line or (found := parts(line)).others or found.head is None:
        return line
    return single(found.created, found.id, found.fields, msgspec.structs.replace(found.head, replaces=[]))


def supersedes(later: bytes, earlier: bytes) -> bool:
    """Fast path for `record.union`: whether the heads alone show that the union of two lines is `later`."""
    new = parts(later)
    if new.others or new.head is None or not new.head.replaces:
        return False
    old = parts(earlier)
    replaced = old.head.id if old.head else _implied_stamp(old.id, old.fields).id
    ring = old.head is not None and new.head.id in old.head.replaces
    return not (old.others or ring) and new.created <= old.created and replaced in new.head.replaces


def decode(line: bytes) -> Record:
    """Parse a line into a record with its versions and cells."""
    found = parts(line)
    versions = (_version(found, *pair) for pair in [(found.fields, found.head), *found.others])
    return Record(found.id, found.created, tuple(sorted(versions)))


def encode(record: Record) -> bytes:
    """Return a record's line."""
    pairs = []
    for version in record.versions:
        fields = unflatten(version.cells)
        implied = not version.replaces and version.stamp == _implied_stamp(record.id, fields)
        pairs.append((fields, None if implied else _head(record.created, version)))
    return canonical.encode(Parts(record.created, record.id, *pairs[0], pairs[1:]))


def _implied_stamp(id: str, fields: Fields) -> Stamp:
    """Derive the stamp of a version that has no head from its id and fields."""
    updated = fields.get("updated_at")
    return Stamp(updated if isinstance(updated, str) else "", canonical.fingerprint("version", id, fields), "")


def _version(found: Parts, fields: Fields, head: Head | None) -> Version:
    if head is None:
        stamp = _implied_stamp(found.id, fields)
        head = Head(id=stamp.id)
    else:
        stamp = Stamp(found.created if head.at is None else head.at, head.id, head.by)
    writers = {tuple(name): Stamp(old.at, old.id, old.by) for old in head.kept for name in old.wrote}
    cells = sorted((name, Cell(writers.get(name, stamp), value)) for name, value in flatten(fields).items())
    return Version(stamp, tuple(sorted(head.replaces)), tuple(cells), head.deleted)


def _head(created: str, version: Version) -> Head:
    stamp = version.stamp
    written: dict[Stamp, list[Name]] = defaultdict(list)
    for name, cell in version.cells:
        if cell.writer != stamp:
            written[cell.writer].append(name)
    return Head(
        at=None if stamp.at == created else stamp.at,
        by=stamp.by,
        deleted=version.deleted,
        id=stamp.id,
        kept=[Writer(at=old.at, by=old.by, id=old.id, wrote=[*map(list, written[old])]) for old in sorted(written)],
        replaces=list(version.replaces),
    )
