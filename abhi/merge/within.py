"""Narrowing a snapshot to the part that a file with a view covers."""

from collections.abc import Iterator

from abhi.file.source import Source
from abhi.model import line as lines
from abhi.model import quote_versions, schema, stand_in
from abhi.model.kinds import EDGES, KINDS, NODES, TEXT_FIELD, Kind
from abhi.snapshot import chunk as chunks
from abhi.snapshot import patch
from abhi.snapshot.snapshot import Snapshot
from abhi.views import view_rule


def within_view(whole: Snapshot, file: Source) -> Snapshot:
    """Return the records of `whole` that are in the file's view, or that the file has, or has stand-ins for.

    Where the file has a record without its quotes, so has the result.
    """
    view = file.view
    if not view.narrows:
        return whole
    nodes: set[str] = set()

    def kept(kind: Kind) -> Iterator[bytes]:
        held: set[str | None] = set()
        bare: set[str] = set()
        for line in file.snapshot().lines(kind):
            held |= {id := lines.key(line).id, stand_in.original_of(line)}
            bare.update([id] if quote_versions.is_bare(line) else ())
        for _, data in whole.read(kind):
            for record, line in zip(schema.decode(kind, data, whole.name), chunks.ended_lines(data), strict=True):
                if kind in TEXT_FIELD:
                    inside = "inside" in view_rule.verdicts(view, kind, record)
                else:
                    inside = kind == EDGES and view_rule.holds_edge(nodes, record)
                if inside or record.id in held:
                    nodes.update([record.id] if kind == NODES else ())
                    yield quote_versions.bare_line(line[:-1]) if record.id in bare else line[:-1]

    fresh: dict[str, bytes] = {}
    return Snapshot({kind: patch.build_sorted(kind, kept(kind), fresh, whole.name) for kind in KINDS}, fresh=fresh)
