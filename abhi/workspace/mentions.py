"""Naming a changed record in a verb's result."""

from typing import TYPE_CHECKING

from msgspec import Struct

from abhi.model.kinds import Kind

if TYPE_CHECKING:
    from abhi.diff import Difference

_LABEL_LENGTH = 60


class Mention(Struct, frozen=True):
    """A changed record, as a result names it."""

    kind: Kind
    id: str
    classification: str  # added, modified or removed
    label: str  # a node's label, the start of a turn, or an edge's relationship


def mention(difference: "Difference") -> Mention:
    record = difference.face
    label = record.fields.get("label") or record.fields.get("relationship") or record.text[:_LABEL_LENGTH]
    return Mention(record.kind, record.id, difference.classification, label)
