"""Naming a changed record in a verb's result."""

from typing import TYPE_CHECKING

from msgspec import Struct

from abhi.model.kinds import Kind

if TYPE_CHECKING:
    from abhi.diff import Difference

_LABEL_LENGTH = 60


class Mention(Struct, frozen=True):
    kind: Kind
    id: str
    classification: str  # added, modified or removed
    label: str  # a node's label, the start of a turn, or an edge's relationship


def mention(difference: "Difference") -> Mention:
    face = difference.face
    label = face.fields.get("label") or face.fields.get("relationship") or face.text[:_LABEL_LENGTH]
    return Mention(face.kind, face.id, difference.classification, label)
