"""Replacing the records that say too much by stand-ins that do not."""

from collections.abc import Callable

from abhi.model import line as lines
from abhi.model import stand_in
from abhi.model.kinds import DEFAULTS, EDGES, KINDS, MEMORY_KINDS, NODES, Fields, Kind
from abhi.model.record import union
from abhi.snapshot import changes
from abhi.snapshot.changes import Change, Changes, no_changes
from abhi.snapshot.snapshot import Snapshot
from abhi.views.redaction import Redactor

_QUOTES = (b'"evidence_records":', b'"source_prompt":')


class Trimmer:
    """`quotable` says whether a conversation's words may go in; with `turns` false, none may but a node's own."""

    def __init__(self, redactor: Redactor, quotable: Callable[[str], bool], salt: str, *, turns: bool) -> None:
        self._redactor, self._quotable, self._turns = redactor, quotable, turns
        self._salt = f"{salt} {[pattern.pattern for pattern in redactor.patterns]} {turns}"
        self._moved: dict[str, str | None] = {}  # the nodes that are replaced, and by what

    def trim(self, snapshot: Snapshot) -> Snapshot:
        found = no_changes()
        for kind in KINDS:
            if self._redactor.patterns or (kind == EDGES and self._moved):
                candidates = snapshot.lines(kind)
            else:
                candidates = snapshot.lines_with(kind, _QUOTES) if kind == NODES else iter(())
            for line in candidates:
                self._consider(kind, line, found)
            _join_returned(snapshot, kind, found)
        return changes.apply(snapshot, found) if any(found.values()) else snapshot

    def _consider(self, kind: Kind, line: bytes, found: Changes) -> None:
        parts = lines.parts(line)
        versions = [(parts.fields, parts.head), *parts.others]
        authors = [by for _, head in versions if head for by in (head.by, *(writer.by for writer in head.kept))]
        names = [
            name for fields, _ in versions for name in fields if name not in DEFAULTS[kind] and name != "updated_at"
        ]
        ends = [fields.get(end, "") for fields, _ in versions for end in ("source_id", "target_id") if kind == EDGES]
        unnameable = self._redactor.touches_id(parts.id) or any(self._moved.get(end, "") is None for end in ends)
        altered = any(self._alter(kind, fields) != fields for fields, _ in versions)
        if not (unnameable or altered or any(self._redactor.text(text) != text for text in (*authors, *names))):
            return
        found[kind][parts.id] = Change(line, found[kind].get(parts.id, Change(None, None)).new)
        record, replacement = lines.decode(line), None
        if kind in MEMORY_KINDS and record.live and not unnameable:
            made = stand_in.make(
                record, lambda fields: self._alter(kind, fields, shed=True), self._redactor.text, self._salt
            )
            found[kind][made.id] = Change(found[kind].get(made.id, Change(None, None)).old, lines.encode(made))
            replacement = made.id
        if kind == NODES:
            self._moved[parts.id] = replacement

    def _alter(self, kind: Kind, fields: Fields, *, shed: bool = False) -> Fields:
        fields = dict(fields)
        if kind == EDGES:
            fields |= {
                end: moved for end in ("source_id", "target_id") if (moved := self._moved.get(fields.get(end, "")))
            }
        if "evidence_records" in fields:
            fields["evidence_records"] = [one for one in fields["evidence_records"] if self._may_quote(one, fields)]
        if not self._turns and fields.get("source_prompt"):
            del fields["source_prompt"]
        if self._redactor.patterns:
            fields = self._redactor.fields(fields) | self._label(fields)
        if shed:  # a digest of the text that was taken out, and unknown fields whose very names match
            fields.pop("content_hash", None)
            known = DEFAULTS[kind].keys() | {"updated_at"}
            fields = {name if name in known else self._redactor.text(name): value for name, value in fields.items()}
        return fields

    def _label(self, fields: Fields) -> Fields:
        """A label that was cut from the content may end in the middle of a match, where no pattern finds it."""
        label, content = fields.get("label", ""), fields.get("content", "")
        start = label.removesuffix("…").removesuffix("...")
        redacted = self._redactor.text(content)
        if not start or redacted == content or not " ".join(content.split()).startswith(start):
            return {}
        return {"label": self._redactor.text(" ".join(redacted.split())[: len(start)] + label[len(start) :])}

    def _may_quote(self, evidence: Fields, node: Fields) -> bool:
        beyond_node = str(evidence.get("source_text") or "") not in node.get("content", "")
        return self._quotable(str(evidence.get("session_id") or "")) and (self._turns or not beyond_node)


def _join_returned(snapshot: Snapshot, kind: Kind, found: Changes) -> None:
    """A stand-in that came back edited or deleted is here already, under the id that the new one takes."""
    made = {id: new for id, (old, new) in found[kind].items() if new and not old}
    for id, line in snapshot.find(kind, made).items():
        found[kind][id] = Change(line, lines.encode(union(lines.decode(line), lines.decode(made[id]))))
