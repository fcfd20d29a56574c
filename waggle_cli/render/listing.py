"""A whole snapshot as text that a line diff reads well: one block for each record, one line for each field."""

from collections.abc import Iterable, Iterator

from abhi.model.face import Face
from abhi.model.kinds import EDGES, NODES, NOUNS, TEXT_FIELD
from waggle_cli.render.records import value
from waggle_cli.render.text import lines, one_line

_UNSAID = ("updated_at", "source_id", "target_id", "relationship", *TEXT_FIELD.values())


def listing(faces: Iterable[Face]) -> Iterator[str]:
    for face in faces:
        title = f"{NOUNS[face.kind]} {face.id}"
        if face.kind == EDGES:
            title += f"  {face.ends[0]} --{face.fields.get('relationship', '')}--> {face.ends[1]}"
        yield one_line(title) + "  (in conflict)" * bool(face.conflict and face.kind == NODES)
        yield from (f"  | {line}" for line in (lines(face.text) if face.text else ()))
        yield from (
            one_line(f"  {name}: {value(held)}") for name, held in sorted(face.fields.items()) if name not in _UNSAID
        )
