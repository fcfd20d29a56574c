"""Where in its conversation a deleted node was said, so that recall does not bring the sentence back from its turn.

A tombstone keeps these positions as numbers, and no text.
"""

from typing import NamedTuple

from abhi.model.kinds import Fields
from abhi.model.review import WORK

FIELD = "said_at"
_IN_EVIDENCE = ("turn_index", "source_span_start", "source_span_end")


class TextSpan(NamedTuple):
    """A range of characters in one turn of a conversation."""

    turn_index: int
    start: int
    end: int


def text_spans(node: Fields) -> list[TextSpan]:
    """Return where a node's text was said, from its evidence or its tombstone. A note of work has no such range."""
    session, kept = node.get("session_id", ""), node.get(FIELD)
    evidence = () if node.get("node_type") == WORK else node.get("evidence_records", ())
    found = [[one.get(name) for name in _IN_EVIDENCE] for one in evidence if (one.get("session_id") or "") == session]
    found += kept if isinstance(kept, list) else []
    return [
        TextSpan(*span)
        for span in found
        if isinstance(span, list) and len(span) == 3 and all(type(one) is int and 0 <= one < 2**62 for one in span)
    ]
