"""Stand-ins: records that go into a file in place of ones that had text taken out.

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
    return canonical.derived_id("stand-in", original)


def make(record: Record, alter: Callable[[Fields], Fields], alter_name: Callable[[str], str], salt: str) -> Record:
    """The record with altered fields. Its versions keep their order, so a later stand-in replaces an earlier one.

    A version's id may be a digest of its text, so ids are hidden behind a salt that the file does not hold.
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
    """The id that a line stands for. One that somebody has edited since is their work, and stands for nothing."""
    if line is None or _IN_LINE not in line:
        return None
    record = lines.decode(line)
    marks = [(version, dict(version.cells).get((FIELD,))) for version in record.versions]
    if not all(cell and cell.writer == version.stamp for version, cell in marks):
        return None
    original = lines.parts(line).fields[FIELD]
    return original if isinstance(original, str) and id_for(original) == record.id else None
