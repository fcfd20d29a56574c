"""Quote versions: how a record goes to other people under its own id, without the quotes that they may not see.

A reviewed node that quotes more than its own text is written as two versions. The first, the *bare* version, has no
quotes. The second, the *quote version*, replaces it and adds only those. Only the second is stored, and the first can
be computed from it. Other people get the bare version, so their edits merge with the record like any other.

An assistant's note on the resolution of a conflict is kept back from them in the same way.
"""

from msgspec.structs import replace

from abhi import canonical
from abhi.model import line as lines
from abhi.model import review, stand_in
from abhi.model.kinds import EDGES, NODES, Kind
from abhi.model.purge_versions import purge_ids
from abhi.model.record import Cell, Name, Record, Version, unflatten, union, visible_cells

_START = b"quot".hex()  # of a quote version's id, which goes on with a digest and then the bare version's id
_DIGEST_LENGTH = 8
_BARE = b"bare".hex()  # a bare version lists this, followed by its own id, among the versions that it replaces
_NOTE = ("metadata", "resolution_note")

IN_LINE = f'"{_START}'.encode()  # in the line of every record that has a quote version
_BARE_IN_LINE = f'"{_BARE}'.encode()
_MAY_QUOTE = (b'"evidence_records":', b'"source_prompt":', b'"resolution_note":')  # in every line that has a quote


def with_quote_version(kind: Kind, line: bytes, *, by_person: bool) -> bytes:
    """Return a line that was just written, as a quote version if it needs one. It reads the same."""
    if kind not in (NODES, EDGES) or not any(sign in line for sign in _MAY_QUOTE):
        return line
    record = lines.decode(line)
    if len(record.versions) == 1 and _needs_one(kind, record.versions[0], by_person=by_person):
        return lines.encode(replace(record, versions=(split(record.versions[0]),)))
    return _renewed(line)


def _renewed(line: bytes) -> bytes:
    """Return the line with a quote version for each successor of one, such as a purge or a merge has written."""
    record = lines.decode(line)
    versions = tuple(sorted(split(one) if _follows_one(one) else one for one in record.versions))
    return line if versions == record.versions else lines.encode(replace(record, versions=versions))


def split(version: Version) -> Version:
    """Return the quote version that reads as this one. Its bare version has this one's id."""
    quotes = {name: cell for name, cell in version.cells if _is_quote(name)}
    replaces = tuple(sorted({*version.replaces, _BARE + version.stamp.id}))
    return _with_quotes(replace(version, replaces=replaces), quotes)


def is_quote_version(version: Version) -> bool:
    return version.stamp.id.startswith(_START) and _bare_id(version) in version.replaces


def bare(version: Version) -> Version:
    """Return a quote version's bare version, and any other version as it is."""
    if not is_quote_version(version):
        return version
    stamp = replace(version.stamp, id=_bare_id(version))
    cells = tuple((name, cell) for name, cell in version.cells if cell.writer != version.stamp)
    return Version(stamp, tuple(id for id in version.replaces if id != stamp.id), cells)


def is_bare(line: bytes) -> bool:
    """Whether the record is, or follows from, a bare version, and has no quote version."""
    return _BARE_IN_LINE in line and not any(map(is_quote_version, lines.decode(line).versions))


def bare_line(line: bytes) -> bytes:
    """Return the record with its bare versions in place of its quote versions."""
    if IN_LINE not in line:
        return line
    return lines.encode(_bare_record(lines.decode(line)))


def bare_heads(record: Record) -> list[str]:
    """Return the sorted ids of the record's versions as other people have them, so that both name a conflict alike."""
    return sorted(_bare_record(record).heads)


def _bare_record(record: Record) -> Record:
    record = replace(record, versions=tuple(map(bare, record.versions)))
    return union(record, record)  # somebody's edit may replace a bare version


def with_quotes_kept(old: bytes, merged: bytes) -> bytes:
    """Return a merged line with the quotes of `old` that a bare version would take away.

    Its writer kept those quotes back, and did not delete them. After a purge they stay away.
    """
    if _BARE_IN_LINE not in merged:
        return merged
    merged = _renewed(merged)
    if purge_ids(merged) - purge_ids(old):
        return merged
    before, record = lines.decode(old), lines.decode(merged)
    shown = visible_cells(record)
    lost = {name: cells[-1] for name, cells in visible_cells(before).items() if _is_quote(name) and name not in shown}
    arrived = [one for one in record.live if _BARE + one.stamp.id in one.replaces and one.stamp.id not in before.known]
    if not (lost and arrived):
        return merged
    return lines.encode(union(record, replace(record, versions=(_with_quotes(arrived[-1], lost),))))


def _needs_one(kind: Kind, version: Version, *, by_person: bool) -> bool:
    if version.deleted or is_quote_version(version):
        return False
    if kind == EDGES:
        note = dict(version.cells).get(_NOTE)
        return note is not None and note.writer == version.stamp and not by_person
    node = unflatten(version.cells)
    if not review.is_reviewed(node) or node.get("node_type") == review.WORK or stand_in.FIELD in node:
        return False
    return bool(node.get("source_prompt")) or any(
        str(one.get("source_text") or "") not in node.get("content", "")
        or (one.get("session_id") or "") not in ("", node.get("session_id"))
        for one in node.get("evidence_records", ())
    )


def _with_quotes(version: Version, quotes: dict[Name, Cell]) -> Version:
    """Machines may add different quotes to one bare version, so the id depends on who wrote those."""
    digest = canonical.fingerprint(sorted({cell.writer.id for cell in quotes.values()}))[:_DIGEST_LENGTH]
    stamp = replace(version.stamp, id=_START + digest + version.stamp.id)
    cells = dict(version.cells) | {name: Cell(stamp, cell.value) for name, cell in quotes.items()}
    return Version(stamp, tuple(sorted({*version.replaces, version.stamp.id})), tuple(sorted(cells.items())))


def _bare_id(version: Version) -> str:
    return version.stamp.id[len(_START) + _DIGEST_LENGTH :]


def _follows_one(version: Version) -> bool:
    """Whether a version that is no quote version holds the quotes of one.

    An unreviewed node does not count, since without its evidence it could pass for reviewed.
    """
    inherits = any(_is_quote(name) and cell.writer.id.startswith(_START) for name, cell in version.cells)
    return inherits and not is_quote_version(version) and review.is_reviewed(unflatten(version.cells))


def _is_quote(name: Name) -> bool:
    return name[0] in ("evidence_records", "source_prompt") or name == _NOTE
