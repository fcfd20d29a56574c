"""JSON backups: one object that lists the rows of each kind, with no vectors and no hash."""

from functools import cache
from typing import Any, BinaryIO

import msgspec

from abhi import canonical
from abhi.errors import DamagedError, WaggleError
from abhi.file.legacy.importer import Importer, Pool, whole_lines
from abhi.file.legacy.rows import NOTE, Exporter
from abhi.file.outgoing import Outgoing
from abhi.file.source import Source, not_a_memory_file
from abhi.model.kinds import DEFAULT_TENANT, KINDS
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View

SCHEMA_VERSION = 7


class _Outline(msgspec.Struct):
    """What tells a backup from other JSON."""

    schema_version: int
    nodes: list[Any]
    edges: list[Any]


class _Note(msgspec.Struct):
    view: View = View()
    complete: bool = True
    lines: Any = None
    redactions: int | None = None


def open_backup(name: str, text: str, pool: Pool) -> Source:
    try:
        document = msgspec.json.decode(text, type=dict[str, Any])
        note = msgspec.convert(document.get(NOTE, {}), _Note)
    except canonical.MALFORMED as error:
        if '"nodes"' not in text and '"tenant_id"' not in text:
            raise not_a_memory_file(name) from None
        raise DamagedError(f"{name} is damaged: it is not a whole JSON backup: {error}") from None
    try:
        version = msgspec.convert(document, _Outline, strict=False).schema_version
    except msgspec.ValidationError:
        raise not_a_memory_file(name) from None
    if version > SCHEMA_VERSION:
        raise WaggleError(f"{name} is a backup of version {version}, newer than this Waggle reads", "upgrade Waggle")

    @cache
    def load() -> Snapshot:
        importer, lines = Importer(name, pool, vectors=False), whole_lines(name, note.lines)
        for kind in KINDS:
            rows = document.pop(kind, None) or []
            importer.add(kind, rows if isinstance(rows, list) else [None], lines[kind])
        return importer.snapshot()

    return Source(
        name=name,
        format="backup",
        version=str(version),
        view=note.view,
        complete=note.complete,
        redactions=note.redactions,
        snapshot=load,
    )


def write(stream: BinaryIO, outgoing: Outgoing) -> str:
    """Write one row a line, so that text tools work on the file. Return the snapshot's content hash."""
    exporter = Exporter(outgoing.snapshot)
    stream.write(canonical.encode({"schema_version": SCHEMA_VERSION, "tenant_id": DEFAULT_TENANT})[:-1])
    for kind in KINDS:
        stream.write(b',\n"%s":[' % kind.encode())
        for number, row in enumerate(exporter.rows(kind)):
            stream.write((b",\n" if number else b"\n") + canonical.encode(row))
        stream.write(b"]")
    note = _Note(outgoing.view, outgoing.complete, exporter.lines, outgoing.redactions)
    stream.write(b',\n"%s":%s}\n' % (NOTE.encode(), canonical.encode(note)))
    return outgoing.snapshot.content_hash
