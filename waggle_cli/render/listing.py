"""A whole snapshot as text that a line diff reads well: one block for each record, one line for each field."""

from collections.abc import Iterable, Iterator

from abhi.model.kinds import EDGES, NODES, NOUNS, TEXT_FIELD
from abhi.model.visible import VisibleRecord
from waggle_cli.render.records import value
from waggle_cli.render.text import lines, one_line

_UNSAID = ("updated_at", "source_id", "target_id", "relationship", *TEXT_FIELD.values())


def listing(records: Iterable[VisibleRecord]) -> Iterator[str]:
    for record in records:
        title = f"{NOUNS[record.kind]} {record.id}"
        if record.kind == EDGES:
            title += f"  {record.endpoints[0]} --{record.fields.get('relationship', '')}--> {record.endpoints[1]}"
        yield one_line(title) + "  (in conflict)" * bool(record.conflict and record.kind == NODES)
        yield from (f"  | {line}" for line in (lines(record.text) if record.text else ()))
        yield from (
            one_line(f"  {name}: {value(held)}") for name, held in sorted(record.fields.items()) if name not in _UNSAID
        )
