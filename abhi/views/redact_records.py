"""Replacing each record that has redacted text or a forbidden quote with a stand-in that lacks it."""

from collections.abc import Iterable

from abhi.model import line as lines
from abhi.model import quote_versions, review, stand_in
from abhi.model.kinds import DEFAULTS, EDGES, ENDS, KINDS, MEMORY_KINDS, NODES, REPOS, WINDOWS, Fields, Kind
from abhi.model.record import union
from abhi.snapshot import patch
from abhi.snapshot.changes import Change, no_changes
from abhi.snapshot.snapshot import Snapshot
from abhi.views import quotes
from abhi.views.quotes import Quoting
from abhi.views.redaction import Redactor

_REFERENCES = (*ENDS, "repo_id", "source_window_id", "target_window_id")
_GROUP_NAMES: dict[Kind, str] = {REPOS: "name", WINDOWS: "session_id"}
_DIGESTS = ("content_hash", "message_identity")  # may be made from the text that was taken out
_KNOWN_FIELDS = {kind: defaults.keys() | {"updated_at"} for kind, defaults in DEFAULTS.items()}


def redact_records(snapshot: Snapshot, redactor: Redactor, quoting: Quoting, salt: str) -> Snapshot:
    """The snapshot without redacted text and forbidden quotes. It is the same object if it had neither."""
    records = _RecordRedactor(snapshot, redactor, quoting, salt)
    found = no_changes()
    for kind in KINDS:
        found[kind] = records.changes_to(kind)
    return patch.apply(snapshot, found) if any(found.values()) else snapshot


class _RecordRedactor:
    def __init__(self, snapshot: Snapshot, redactor: Redactor, quoting: Quoting, salt: str) -> None:
        self._snapshot, self._redactor, self._quoting = snapshot, redactor, quoting
        self._salt = f"{salt} {[pattern.pattern for pattern in redactor.patterns]} {quoting.turns}"
        self._moved: dict[str, str] = {}  # from a node's id to its stand-in's
        self._gone: set[str] = set()  # ids that the file may not name
        if redactor.patterns:
            self._find_redacted_groups()

    def _find_redacted_groups(self) -> None:
        """Note the repos and windows whose name is redacted.

        Their ids spell it, perhaps in a form the pattern misses.
        """
        for kind, name in _GROUP_NAMES.items():
            for group in map(lines.parts, self._snapshot.lines(kind)):
                if self._redactor.matches(group.fields.get(name, "")) or self._is_unnameable(group):
                    self._gone.add(group.id)

    def changes_to(self, kind: Kind) -> dict[str, Change]:
        """Return the changes to one kind. Call it for nodes before edges, which must point at the nodes' stand-ins."""
        removed: dict[str, bytes] = {}
        made: dict[str, bytes] = {}
        for whole in self._candidates(kind):
            line = self._bare_if_need_be(kind, whole)
            found = lines.parts(line)
            unnameable = self._is_unnameable(found)
            if not (unnameable or self._needs_stand_in(kind, found)):
                if line != whole:
                    removed[found.id], made[found.id] = whole, line
                continue
            removed[found.id] = whole
            record = lines.decode(line)
            if kind in MEMORY_KINDS and record.live and not unnameable:
                new = stand_in.make(
                    record, lambda fields: self._stand_in_fields(kind, fields), self._redactor.text, self._salt
                )
                made[new.id] = lines.encode(new)
                if kind == NODES:
                    self._moved[record.id] = new.id
            elif kind == NODES:
                self._gone.add(record.id)
        # A stand-in that came back edited or deleted is here already, under the id that the new one takes.
        for id, line in self._snapshot.find(kind, made.keys() - removed.keys()).items():
            removed[id] = line
            made[id] = lines.encode(union(lines.decode(line), lines.decode(made[id])))
        return {id: Change(removed.get(id), made.get(id)) for id in removed | made}

    def _candidates(self, kind: Kind) -> Iterable[bytes]:
        if self._redactor.patterns or (kind == EDGES and self._moved):
            return self._snapshot.lines(kind)
        if kind == EDGES and not self._quoting.turns:
            return self._snapshot.lines_with(kind, [quote_versions.IN_LINE])
        return self._snapshot.lines_with(kind, quotes.IN_A_LINE) if kind == NODES else ()

    def _bare_if_need_be(self, kind: Kind, line: bytes) -> bytes:
        """Return the line without its quote versions, if they hold anything that may not go in."""
        if quote_versions.IN_LINE not in line:
            return line
        if kind == NODES:
            may_go = all(self._quoting.allowed(fields) == fields for fields in lines.parts(line).all_fields)
        else:
            may_go = self._quoting.turns
        return line if may_go else quote_versions.bare_line(line)

    def _is_unnameable(self, found: lines.Parts) -> bool:
        """Whether even a stand-in would give something away, by naming the record or what it points at."""
        if self._redactor.touches_id(found.id):
            return True
        versions = found.all_fields if self._gone else ()
        return found.id in self._gone or any(
            str(one.get(name)) in self._gone for one in versions for name in _REFERENCES
        )

    def _needs_stand_in(self, kind: Kind, found: lines.Parts) -> bool:
        for fields, head in ((found.fields, found.head), *found.others):
            authors = [head.by, *(writer.by for writer in head.kept)] if head else []
            unknown_names = fields.keys() - _KNOWN_FIELDS[kind]
            if self._altered(kind, fields) != fields or any(map(self._redactor.matches, (*authors, *unknown_names))):
                return True
        return False

    def _altered(self, kind: Kind, fields: Fields) -> Fields:
        if kind == EDGES and self._moved:
            fields = fields | {end: self._moved[fields[end]] for end in ENDS if fields.get(end) in self._moved}
        elif kind == NODES:
            fields = review.marked(self._quoting.allowed(fields), reviewed=review.is_reviewed(fields))
            if fields.get("context_window_id") in self._gone:
                del fields["context_window_id"]
        if not self._redactor.patterns:
            return fields
        redacted = self._redactor.fields(fields)
        if kind == NODES and redacted.get("content") != fields.get("content"):
            redacted |= self._label(fields, redacted["content"])
        return redacted

    def _stand_in_fields(self, kind: Kind, fields: Fields) -> Fields:
        """The fields of a stand-in."""
        return {
            name if name in _KNOWN_FIELDS[kind] else self._redactor.text(name): value
            for name, value in self._altered(kind, fields).items()
            if name not in _DIGESTS
        }

    def _label(self, node: Fields, redacted_content: str) -> Fields:
        """Redact a label that was cut from the content.

        It may end in the middle of a match, where no pattern finds it.
        """
        label = node.get("label", "")
        start = label.removesuffix("…").removesuffix("...")
        if not start or not _one_line(node["content"]).startswith(_one_line(start)):
            return {}
        whole, redacted = _one_line(node["content"]), _one_line(redacted_content)
        cut = redacted if _one_line(start) == whole else redacted[: len(start)]
        return {"label": self._redactor.text(cut + label[len(start) :])}


def _one_line(text: str) -> str:
    return " ".join(text.split())
