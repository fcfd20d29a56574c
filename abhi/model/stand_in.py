"""Stand-ins: copies of records with some text taken out, which are shared in place of the originals.

A stand-in has an id of its own, or it would replace the original wherever the two met.
"""

from collections.abc import Callable

from abhi import canonical
from abhi.model import line as lines
from abhi.model import purge_versions
from abhi.model.kinds import Fields
from abhi.model.record import Cell, Record, Stamp, Version, flatten, unflatten

FIELD = "stands_for"
_IN_LINE = f'"{FIELD}":'.encode()


def id_for(original: str) -> str:
    """Return the id of the stand-in for the record with this id."""
    return canonical.derived_id("stand-in", original)


def make(record: Record, alter: Callable[[Fields], Fields], alter_name: Callable[[str], str], salt: str) -> Record:
    """Return a record's stand-in, with `alter` applied to its fields and `alter_name` to its authors.

    Versions keep their order, so a later stand-in replaces an earlier one. A version's id may be a digest of its text,
    so ids are hidden behind a salt that the file does not hold.
    """

    def hide(id: str) -> str:
        return (purge_versions.START if purge_versions.is_purge_id(id) else "") + canonical.fingerprint(salt, id)

    def restamp(stamp: Stamp) -> Stamp:
        return Stamp(stamp.at, hide(stamp.id), alter_name(stamp.by))

    versions = []
    for version in record.versions:
        stamp = restamp(version.stamp)
        writers = {name: restamp(cell.writer) for name, cell in version.cells if name != (FIELD,)}
        values = flatten(alter(unflatten(version.cells)) | {FIELD: record.id})
        cells = sorted((name, Cell(writers.get(name, stamp), value)) for name, value in values.items())
        versions.append(Version(stamp, tuple(sorted(map(hide, version.replaces))), tuple(cells), version.deleted))
    return Record(id_for(record.id), record.created, tuple(sorted(versions)))


def original_of(line: bytes | None) -> str | None:
    """Return the id of the record that this line is a stand-in for, or None.

    A stand-in that somebody has edited is their own work, and no longer counts as one.
    """
    if line is None or _IN_LINE not in line:
        return None
    record = lines.decode(line)
    marks = [(version, dict(version.cells).get((FIELD,))) for version in record.versions]
    if not all(cell and cell.writer == version.stamp for version, cell in marks):
        return None
    original = lines.parts(line).fields[FIELD]
    return original if isinstance(original, str) and id_for(original) == record.id else None
