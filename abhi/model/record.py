"""A record as a set of versions, and the merge rule over them. `spec/merge.md` is the definition."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from abhi import canonical, times
from abhi.model.kinds import SCOPE_FIELDS, SET_FIELDS, Fields

# A field, and for a set or for metadata the member: ("label",), ("tags", "db"), ("metadata", "ticket").
Name = tuple[str, ...]
Values = dict[Name, bytes]  # each value in canonical form, so that 1, 1.0 and true differ


class Stamp(Struct, frozen=True, order=True):
    """Who wrote a version, and when. Stamps order by time."""

    at: str
    id: str
    by: str


class Cell(Struct, frozen=True, order=True):
    """The value of one field, set member or metadata key, and the version that wrote it."""

    writer: Stamp
    value: bytes


class Version(Struct, frozen=True, order=True):
    """One state of a record: its cells, who wrote it, and the earlier versions that it replaces."""

    stamp: Stamp
    replaces: tuple[str, ...]  # every earlier version, not only the parents; sorted
    cells: tuple[tuple[Name, Cell], ...]  # sorted; a tombstone keeps only its scope
    deleted: bool = False


class Record(Struct, frozen=True):
    """A node, edge, turn or grouping record with its current versions. Concurrent edits give it several."""

    id: str
    created: str
    versions: tuple[Version, ...]  # sorted, so the oldest comes first

    @property
    def live(self) -> list[Version]:
        """The versions that are not tombstones."""
        return [version for version in self.versions if not version.deleted]

    @property
    def heads(self) -> set[str]:
        """The ids of the current versions."""
        return {version.stamp.id for version in self.versions}

    @property
    def replaced(self) -> set[str]:
        return {id for version in self.versions for id in version.replaces}

    @property
    def known(self) -> set[str]:
        """The ids of the versions that this record holds or replaces."""
        return self.heads | self.replaced


def new_stamp(author: str) -> Stamp:
    return Stamp(times.now(), os.urandom(12).hex(), author)


def union(left: Record, right: Record) -> Record:
    """Merge two copies of a record: keep the versions of both, except those that either replaces."""
    versions = {*left.versions, *right.versions}
    replaced = left.replaced | right.replaced
    # Only forged versions can replace each other in a cycle. Keep them all rather than none.
    kept = [version for version in versions if version.stamp.id not in replaced] or versions
    return Record(left.id, min(left.created, right.created), tuple(sorted(kept)))


def visible_cells(record: Record) -> dict[Name, list[Cell]]:
    """Return the cells that readers see, oldest first.

    A cell is hidden once a live version that replaces its writer has changed or removed it.
    """
    live = [(set(version.replaces), dict(version.cells)) for version in record.live]
    found: dict[Name, list[Cell]] = {}
    for name in sorted({name for _, cells in live for name in cells}):
        kept, overwritten = [], []
        for cell in sorted({cells[name] for _, cells in live if name in cells}):
            successors = {cells.get(name) for replaces, cells in live if cell.writer.id in replaces} - {cell}
            if not successors:
                kept.append(cell)
            elif None not in successors:  # None: that version removed the field
                overwritten.append(cell)
        if kept or overwritten:
            found[name] = kept or overwritten  # versions that overwrote each other must not empty the field
    return found


def supersede(record: Record, stamp: Stamp, cells: Mapping[Name, Cell], replaces: Iterable[str] = ()) -> Record:
    """Return the record with one new version, which replaces all its versions and the ids in `replaces`."""
    version = Version(stamp, tuple(sorted({*record.known, *replaces})), tuple(sorted(cells.items())))
    return Record(record.id, record.created, (version,))


def tombstone(record: Record, stamp: Stamp, replaces: Iterable[str] = ()) -> Record:
    """Return the record with one tombstone, which replaces all its versions and keeps only the scope fields."""
    cells = (item for version in record.versions for item in version.cells)
    scope = {name: Cell(stamp, cell.value) for name, cell in cells if name[0] in SCOPE_FIELDS}
    version = Version(stamp, tuple(sorted({*record.known, *replaces})), tuple(sorted(scope.items())), deleted=True)
    return Record(record.id, record.created, (version,))


def flatten(fields: Fields) -> Values:
    """Split fields into the units that merge independently: plain fields, set members and metadata keys."""
    values: Values = {}
    for field, value in fields.items():
        if field in SET_FIELDS and isinstance(value, list):
            for member in value:
                key = member if isinstance(member, str) else canonical.fingerprint(member)
                values[field, key] = canonical.encode(member)
        elif field == "metadata" and isinstance(value, dict):
            values.update({(field, key): canonical.encode(item) for key, item in value.items()})
        else:
            values[(field,)] = canonical.encode(value)
    return values


def unflatten(cells: Iterable[tuple[Name, Cell]]) -> Fields:
    """Rebuild fields from cells. The inverse of `flatten`."""
    fields: Fields = {}
    for name, cell in cells:
        value = canonical.decode(cell.value)
        if len(name) == 1:
            fields[name[0]] = value
        elif name[0] == "metadata":
            fields.setdefault("metadata", {})[name[1]] = value
        else:
            fields.setdefault(name[0], []).append(value)
    return fields | {field: as_set(fields[field]) for field in SET_FIELDS if isinstance(fields.get(field), list)}


def as_set(members: list[Any]) -> list[Any]:
    """Return a set field's members in canonical order, without repeats."""
    if all(isinstance(member, str) for member in members):
        return sorted(set(members))
    by_bytes = {canonical.encode(member): member for member in members}
    return [by_bytes[key] for key in sorted(by_bytes)]
