"""Taking text out of fields."""

import re
from collections.abc import Iterable
from typing import Any

from abhi.model.kinds import Fields
from abhi.patterns import compile_regex

MARK = "[redacted]"

# Ids and times hold the graph together and say nothing, so a pattern such as \d+ leaves them alone.
_STRUCTURE = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)")
_STRUCTURAL_FIELDS = {
    *("source_id", "target_id", "evidence_id", "turn_pair_id", "source_turn_pair_id", "superseded_by", "stands_for"),
    *("updated_at", "observed_at", "valid_from", "valid_to", "closed_at", "superseded_at", "resolved_at"),
}
_COUNTERS = {"turn_index", "weight", "source_span_start", "source_span_end"}
_EVIDENCE_FIELDS = {"evidence_id", "session_id", "source_role", "source_text", "observed_at", *_COUNTERS}


class Redactor:
    """Replaces the matches of the user's patterns with `[redacted]`."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = [compile_regex(pattern) for pattern in patterns]

    def text(self, text: str) -> str:
        """Return the redacted text. All patterns search the original, so that one cannot hide another's match."""
        if not self._may_match(text):
            return text
        spans = sorted(found.span() for pattern in self.patterns for found in pattern.finditer(text) if found[0])
        pieces: list[str] = []
        done = 0
        for start, end in spans:
            if start >= done:
                pieces += text[done:start], MARK
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def matches(self, text: str) -> bool:
        return self.text(text) != text

    def touches_id(self, id: str) -> bool:
        """Whether a pattern matches an id that could carry meaning, which a UUID or a time cannot."""
        return self.matches(id) and not _STRUCTURE.fullmatch(id)

    def _may_match(self, text: str) -> bool:
        for pattern in self.patterns:  # noqa: SIM110 (this runs for every value, and a generator doubles its time)
            if pattern.search(text):
                return True
        return False

    def fields(self, fields: Fields) -> Fields:
        return {name: self._value(name, value) for name, value in fields.items()}

    def _value(self, name: str, value: Any) -> Any:
        if isinstance(value, str):
            if not self._may_match(value) or (name in _STRUCTURAL_FIELDS and _STRUCTURE.fullmatch(value)):
                return value
            return self.text(value)
        if isinstance(value, list):
            return [self._value(name, item) for item in value]
        if isinstance(value, dict):
            ours = _EVIDENCE_FIELDS if name == "evidence_records" else ()
            return {key if key in ours else self.text(key): self._value(key, item) for key, item in value.items()}
        if type(value) in (int, float) and name not in _COUNTERS and (masked := self.text(str(value))) != str(value):
            return masked
        return value
