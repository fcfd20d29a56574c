"""Filtering a memory by a view, with a fast path that updates an earlier result from the changes since."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from abhi.model import line as lines
from abhi.model import stand_in
from abhi.model.kinds import EDGES, ENDS, NODES, TEXT_FIELD, TURNS, Kind
from abhi.snapshot import changes, patch
from abhi.snapshot.changes import Change, Changes
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.views.ignore import Ignores
from abhi.views.private import Private
from abhi.views.redact_records import redact_records
from abhi.views.redaction import Redactor
from abhi.views.restrict import Findings, restrict

FindLines = Callable[[Kind, Iterable[str]], dict[str, bytes]]


class FilterResult(Struct, frozen=True):
    """A memory (`whole`) and the part of it that may be shared (`share`)."""

    whole: Snapshot  # without private records and dangling edges
    share: Snapshot
    findings: Findings
    has_stand_ins: bool
    ignored_turns: frozenset[str]  # as the filter was given them

    @property
    def is_complete(self) -> bool:
        """Whether `share` has every record of its view unaltered, apart from private ones."""
        return not (self.findings.ignored or self.has_stand_ins)


class IncrementalFilter(Struct, frozen=True):
    """Applies a view, private marks and ignore rules to successive states of one memory."""

    view: View
    private: Private
    ignores: Ignores | None
    salt: str

    def filter(self, whole: Snapshot, known: Findings | None = None) -> FilterResult:
        """Filter a whole snapshot."""
        kept = restrict(whole, self.view, self.private, self.ignores, known)
        share = redact_records(kept.snapshot, Redactor(()), kept.findings.quoting(self.view), self.salt)
        return FilterResult(whole, share, kept.findings, share is not kept.snapshot, self.private.ignored_turns)

    def follow(self, earlier: FilterResult, whole: Snapshot, find: FindLines) -> FilterResult | None:
        """Fast path for `filter(whole)`: update `earlier`, a result of this filter, from the records changed since.

        None if a change could alter the verdict on a record that has not changed. `find` reads `whole` by id.
        """
        changed = changes.between(earlier.whole, whole)
        new_turns = {id for id, change in changed[TURNS].items() if change.old is None}
        if not (earlier.ignored_turns ^ self.private.ignored_turns) <= new_turns:
            return None
        if not any(changed.values()):
            return replace(earlier, whole=whole)
        if not all(_keeps_scope(change) for by_id in changed.values() for change in by_id.values()):
            return None
        around = _with_endpoints(changed, find)
        before = self.filter(_part(earlier.whole, around, 0), earlier.findings)
        after = self.filter(_part(whole, around, 1), earlier.findings)
        found = changes.between(before.share, after.share)
        if not _only_new_records_enter(changed, found) or self._changes_earlier_quotes(
            earlier.findings, after.findings
        ):
            return None
        if not all(_fits(earlier.share, kind, by_id) for kind, by_id in found.items()):
            return None
        counts = [Counter(one.findings.left_out) for one in (earlier, after, before)]
        findings = replace(after.findings, left_out=dict(counts[0] + counts[1] - counts[2]))
        has_stand_ins = earlier.has_stand_ins or after.has_stand_ins
        return FilterResult(whole, patch.apply(earlier.share, found), findings, has_stand_ins, after.ignored_turns)

    def _changes_earlier_quotes(self, old: Findings, new: Findings) -> bool:
        """Whether the new findings change what an earlier node may quote."""
        was, now = old.quoting(self.view), new.quoting(self.view)
        requoted = (was.foreign_sessions ^ now.foreign_sessions) | (was.muted_sessions ^ now.muted_sessions)
        return not old.quoted_sessions.isdisjoint(requoted)


def _keeps_scope(change: Change) -> bool:
    """Whether the record is new, or still exists with the same project, agent and session."""

    def scopes(line: bytes) -> set[tuple[str, ...]]:
        return {
            tuple(str(one.get(name)) for name in ("project", "agent_id", "session_id"))
            for one in lines.parts(line).all_fields
        }

    return change.new is not None and (change.old is None or scopes(change.old) == scopes(change.new))


def _only_new_records_enter(changed: Changes, found: Changes) -> bool:
    """Whether no existing record enters or leaves the share. One that did would move its unchanged edges too."""
    for kind, by_id in found.items():
        new = {id for id, change in changed[kind].items() if change.old is None}
        entering = {id for id, change in by_id.items() if change.old is None} - new
        if kind in TEXT_FIELD and entering and entering - set(map(stand_in.id_for, new)):
            return False
        if any(change.new is None for change in by_id.values()):
            return False
    return True


def _part(snapshot: Snapshot, around: Changes, side: int) -> Snapshot:
    """Return a snapshot of the old (0) or new (1) lines of these records, with all the windows and repos."""
    emptied = replace(snapshot, tree=snapshot.tree | {kind: [] for kind in around})
    held = {kind: {id: Change(None, change[side]) for id, change in by_id.items()} for kind, by_id in around.items()}
    return patch.apply(emptied, held)


def _with_endpoints(changed: Changes, find: FindLines) -> Changes:
    """Return the changed nodes, edges and turns, plus the unchanged nodes at those edges' endpoints."""
    versions = (
        fields
        for change in changed[EDGES].values()
        for line in change
        if line
        for fields in lines.parts(line).all_fields
    )
    ends = find(NODES, {fields.get(end, "") for fields in versions for end in ENDS} - changed[NODES].keys())
    nodes = changed[NODES] | {id: Change(line, line) for id, line in ends.items()}
    return {NODES: nodes, EDGES: changed[EDGES], TURNS: changed[TURNS]}


def _fits(share: Snapshot, kind: Kind, by_id: dict[str, Change]) -> bool:
    """Whether the share has these changes' old lines. It may not where a stand-in has come back edited or deleted."""
    listed = share.tree[kind]
    firsts = [chunk.first.encode() for chunk in listed] if by_id else []
    near = {bisect_right(firsts, line) - 1 for change in by_id.values() for line in change if line} - {-1}
    held = replace(share, tree={kind: [listed[index] for index in near]}).find(kind, by_id)
    return all(held.get(id) == change.old for id, change in by_id.items())
