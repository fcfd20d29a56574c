"""Filtering a source down to what may be shared. `clearance.clear` does this for everything that leaves."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from abhi.file.source import Source
from abhi.history import ignored_turns, private_marks, purged
from abhi.model.kinds import TEXT_FIELD, Kind
from abhi.sharing import ignore_state
from abhi.sharing.filter_cache import around_conversation, filter_cached
from abhi.sharing.options import HeldBack
from abhi.sharing.renamed_projects import with_current_names
from abhi.snapshot import patch
from abhi.snapshot.changes import Change, Changes
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.snapshot.vectors import ChainedVectors, MemoryVectors
from abhi.store.protocol import Store
from abhi.store.setting_keys import SALT
from abhi.views import ignore, keeping
from abhi.views.private import Private, private_in
from abhi.views.redact_records import redact_records
from abhi.views.redaction import Redactor
from abhi.views.restrict import Findings, restrict
from abhi.workspace.database_sources import count_private
from abhi.workspace.projects import names
from abhi.workspace.workspace import Workspace

NAMES = ("project", "agent_id", "session_id")  # the fields of a view that hold a user's text


class FilterOptions(Struct, frozen=True, kw_only=True):
    """How to filter a source: its view, redaction patterns and ignore rules."""

    view: View
    redact: Sequence[str] = ()
    rule_files: Sequence[Path] = ()  # the .abhiignore files that apply
    may_hold_private: bool = False  # which the shareable part of the working graph never does
    repeated: bool = False  # it is made again and again, so worth caching
    file_view: View | None = None  # that of the file which is written, if it is wider than what this machine sends
    held: Sequence[Snapshot] = ()  # what that file holds already, and keeps


class Share(Struct, frozen=True, kw_only=True):
    """The records of a source that may be shared, and counts of those that were left out."""

    snapshot: Snapshot
    view: View  # for a file to state
    complete: bool  # False if records of the view are missing, or stand-ins take their place
    ignored: Mapping[str, str]  # the project of each record that .abhiignore kept back, by id
    held_back: HeldBack
    kept: int = 0  # nodes and turns that are there only because the file held them already


class _Part(Struct, frozen=True):
    snapshot: Snapshot
    findings: Findings
    has_stand_ins: bool
    kept: int = 0


def share(workspace: Workspace, source: Source, cut: FilterOptions) -> Share:
    """The part of `source` inside the cut's view, less what is private, ignored or redacted."""
    private = private_records(workspace.store) if source.is_local else Private()
    if cut.rule_files:
        private = replace(private, ignored_turns=_ignored_turns(workspace, source, cut.rule_files))
    file_view = cut.file_view or cut.view
    part = _cut(workspace, source, cut, private)
    sends_less = cut.view.for_others or cut.view != file_view
    if sends_less and source.is_database:
        cut = replace(cut, held=[with_current_names(held, source.snapshot()) for held in cut.held])
    if sends_less and any(keeping.would_drop(part.snapshot, held) for held in cut.held):
        part = _cut_and_keep(workspace, source, cut, private)

    view, redactor, left_out = narrowed(source.view, file_view), Redactor(cut.redact), part.findings.left_out
    covers_view = all(getattr(source.view, name) in ("", getattr(view, name)) for name in NAMES)
    return Share(
        snapshot=part.snapshot
        if cut.view.embeddings and view.embeddings
        else replace(part.snapshot, vectors=MemoryVectors()),
        view=replace(view, **{name: redactor.text(getattr(view, name)) for name in NAMES}),
        complete=source.complete and covers_view and not (part.findings.ignored or part.has_stand_ins or sends_less),
        ignored=part.findings.ignored,
        held_back=HeldBack(
            unreviewed=left_out.get("unreviewed", 0),
            turns=left_out.get("turn", 0),
            notes_of_work=left_out.get("work", 0),
            private=count_private(workspace.store, cut.view) if source.is_local else source.private_count(cut.view),
            ignored=len(part.findings.ignored),
        ),
        kept=part.kept,
    )


def _ignored_turns(workspace: Workspace, source: Source, rule_files: Sequence[Path]) -> frozenset[str]:
    """The turns that an ignored node came from, whether or not the node is in the view, and even if it has gone."""
    if not source.is_local:
        return source.ignored_turns() | ignore_state.source_turns_in(source.snapshot(), rule_files)
    store = workspace.store
    ignored_turns.note_rule_folders(store, "export", rule_files)
    if source.format == "working":
        return ignored_turns.marked(store) | ignore_state.mark_source_turns(store, source.snapshot(), rule_files)
    return ignored_turns.marked(store) | ignore_state.source_turns_in(source.snapshot(), rule_files)


def _cut(workspace: Workspace, source: Source, cut: FilterOptions, private: Private) -> _Part:
    snapshot, view = source.snapshot(), cut.view
    narrows = replace(narrowed(source.view, view), embeddings=source.view.embeddings) != source.view
    narrows = narrows or (source.is_database and view.narrows)
    restricts = narrows or cut.rule_files or cut.may_hold_private or private.in_conversations
    if restricts and cut.repeated and source.format == "working" and not cut.redact:
        cached = filter_cached(workspace.store, snapshot, view, private, salt(workspace.store), cut.rule_files)
        return _Part(cached.share, cached.findings, cached.has_stand_ins)
    if source.format == "working" and view.session_id:
        snapshot = around_conversation(workspace.store, snapshot, view.session_id)
    findings = Findings()
    if restricts:
        inside = restrict(snapshot, view, private, _ignores(source, cut))
        snapshot, findings = inside.snapshot, inside.findings
    quoting = findings.quoting(view)
    if not (narrows or cut.redact or quoting.foreign_sessions or quoting.muted_sessions):
        return _Part(snapshot, findings, has_stand_ins=False)
    trimmed = redact_records(snapshot, Redactor(cut.redact), quoting, _salt_for(workspace, source))
    return _Part(trimmed, findings, trimmed is not snapshot)


def _cut_and_keep(workspace: Workspace, source: Source, cut: FilterOptions, private: Private) -> _Part:
    """Like `_cut`, with the records that the file holds already. Marks, rules and redaction apply to those too."""
    whole, ignores = source.snapshot(), _ignores(source, cut)
    file_view = replace(cut.file_view or cut.view, for_others=False)

    def known(kind: Kind, ids: Iterable[str]) -> set[str]:
        return {*whole.find(kind, ids)} | private.ids

    allowed = _cut(workspace, source, replace(cut, view=file_view, redact=()), private)  # often cached
    if allowed.has_stand_ins:  # those are made last, of all that goes in
        allowed = replace(allowed, snapshot=restrict(whole, file_view, private, ignores).snapshot)
    sent = restrict(allowed.snapshot, cut.view, private)
    combined, vectors, quoted = sent.snapshot, whole.vectors, set[str]()
    for held in cut.held:
        found = keeping.kept_records(combined, allowed.snapshot, held, cut.view, known)
        combined = patch.apply(combined, _unpurged(workspace.store, found) if source.is_local else found)
        vectors = ChainedVectors(vectors, held.vectors)
        quoted |= keeping.quotes_in(held) if file_view.transcripts else set()
    # Edges, windows and repos follow from the nodes and turns that are there now.
    combined = restrict(keeping.with_edges_of(combined, allowed.snapshot), file_view, private, ignores).snapshot
    kept = Counter(restrict(combined, cut.view, private).findings.left_out)

    wide, narrow = allowed.findings.quoting(file_view), sent.findings.quoting(cut.view)
    quoting = replace(
        narrow,
        foreign_sessions={*wide.foreign_sessions, *narrow.foreign_sessions},
        muted_sessions=wide.muted_sessions,
        already_sent=quoted,
    )
    trimmed = redact_records(combined, Redactor(cut.redact), quoting, _salt_for(workspace, source))
    findings = replace(allowed.findings, left_out=Counter(sent.findings.left_out) - kept)
    return _Part(replace(trimmed, vectors=vectors), findings, trimmed is not combined, kept.total())


def _ignores(source: Source, cut: FilterOptions) -> ignore.Ignores | None:
    return ignore.load(cut.rule_files, lambda: names.projects_of(source.snapshot()))


def _unpurged(store: Store, found: Changes) -> Changes:
    """Return the changes without the lines that hold text which was purged here."""
    arriving = {kind: {id: Change(None, new) for id, (_, new) in by_id.items()} for kind, by_id in found.items()}
    admitted = purged.block_purged(store, arriving, store.graph.lines, "")
    return {
        kind: {id: change for id, change in by_id.items() if admitted[kind].get(id) == arriving[kind][id]}
        for kind, by_id in found.items()
    }


def narrowed(held: View, chosen: View) -> View:
    """Combine two views. Where both name a project, agent or session, `chosen` wins; other limits add up."""
    return View(
        project=chosen.project or held.project,
        agent_id=chosen.agent_id or held.agent_id,
        session_id=chosen.session_id or held.session_id,
        since=max(chosen.since, held.since),
        transcripts=chosen.transcripts and held.transcripts,
        embeddings=chosen.embeddings and held.embeddings,
        for_others=chosen.for_others or held.for_others,
    )


def private_records(store: Store) -> Private:
    """Return the private records, including those of a branch that was left: older commits may hold them unmarked."""
    private = private_in(store.graph.withheld())
    ids = private.ids.union(*(private_marks.left_private(store, kind) for kind in TEXT_FIELD))
    return replace(private, ids=ids)


def _salt_for(workspace: Workspace, source: Source) -> str:
    return salt(workspace.store) if source.is_local else source.snapshot().root


def salt(store: Store) -> str:
    """Return this machine's random salt for the version ids of stand-ins. It never leaves the database."""
    if found := SALT.get(store):
        return found
    with store.writing():
        made = SALT.get(store) or os.urandom(16).hex()  # another process may have been first
        SALT.set(store, made)
    return made
