"""Cutting a source down to what may be handed over. Files, remotes and every other export start here."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from abhi.file.source import Source
from abhi.history import checkout
from abhi.model.kinds import TEXT_FIELD
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.snapshot.vectors import Held
from abhi.store.protocol import Store
from abhi.verbs.ignoring import ignored_turns
from abhi.verbs.sifting import around_conversation, sifted
from abhi.verbs.workspace import Workspace
from abhi.views import ignore
from abhi.views.private import Private, private_in
from abhi.views.quotes import Quoting
from abhi.views.redaction import Redactor
from abhi.views.restrict import restrict
from abhi.views.trim import trim

NAMES = ("project", "agent_id", "session_id")  # the fields of a view that hold a user's text


class Share(Struct, frozen=True):
    snapshot: Snapshot
    view: View
    complete: bool  # False if records of the view are missing, or stand-ins take their place
    ignored: int


def share(
    workspace: Workspace,
    source: Source,
    chosen: View,
    *,
    redact: Sequence[str] = (),
    folder: Path | None = None,
    sift: bool = False,
    databases: Sequence[Path] = (),
) -> Share:
    """The part of `source` inside `chosen`, less what is private, ignored or redacted.

    `folder` is where the output goes, and `databases` are other databases that the source was made from: their
    .abhiignore counts too. `sift` says that the source may hold private records, which the working graph's own
    shareable part never does.
    """
    snapshot, view, redactor = source.snapshot(), narrowed(source.view, chosen), Redactor(redact)
    folders = [*(database.parent for database in (workspace.db, *databases)), Path(), *filter(None, [folder])]
    # Rules guard what leaves a database. Applied to a merge of files, they would drop other people's records.
    rule_files = ignore.files_in(folders) if source.is_database else []
    private = private_records(workspace.store) if source.is_local else Private()
    narrows = replace(view, embeddings=source.view.embeddings) != source.view

    quoting, ignored, has_stand_ins = Quoting(chosen.session_id, chosen.takes_turns), 0, False
    if source.format == "working" and chosen.project and not (chosen.session_id or chosen.since or redact):
        # A project's file, unlike a conversation's, is written again and again.
        cached = sifted(workspace.store, snapshot, chosen, private, salt(workspace.store), rule_files)
        snapshot, ignored, has_stand_ins = cached.share, len(cached.findings.ignored), cached.has_stand_ins
    else:
        if source.format == "working" and chosen.session_id:
            snapshot = around_conversation(workspace.store, snapshot, chosen.session_id)
        if narrows or rule_files or sift or private.in_conversations:
            kept = restrict(snapshot, chosen, private, ignore.load(rule_files))
            snapshot, quoting, ignored = kept.snapshot, kept.findings.quoting(chosen), len(kept.findings.ignored)
        if narrows or redact or quoting.foreign_sessions or quoting.muted_sessions:
            own_salt = salt(workspace.store) if source.is_local else source.snapshot().root
            untrimmed, snapshot = snapshot, trim(snapshot, redactor, quoting, own_salt)
            has_stand_ins = snapshot is not untrimmed

    covers_view = all(getattr(source.view, name) in ("", getattr(view, name)) for name in NAMES)
    return Share(
        snapshot=snapshot if view.embeddings else replace(snapshot, vectors=Held()),
        view=replace(view, **{name: redactor.text(getattr(view, name)) for name in NAMES}),
        complete=source.complete and covers_view and not (ignored or has_stand_ins or view.for_others),
        ignored=ignored,
    )


def narrowed(held: View, chosen: View) -> View:
    return View(
        project=chosen.project or held.project,
        agent_id=chosen.agent_id or held.agent_id,
        session_id=chosen.session_id or held.session_id,
        since=max(chosen.since, held.since),
        transcripts=chosen.takes_turns and held.takes_turns,
        embeddings=chosen.embeddings and held.embeddings,
        for_others=chosen.for_others or held.for_others,
    )


def private_records(store: Store) -> Private:
    """Also those that are private on the branch that was left, since other commits may hold them from before."""
    private = private_in(store.graph.withheld())
    ids = private.ids.union(*(checkout.left_private(store, kind) for kind in TEXT_FIELD))
    return replace(private, ids=ids, ignored_turns=ignored_turns(store))


def salt(store: Store) -> str:
    """A random text that never leaves this machine."""
    if found := store.settings.get("salt"):
        return found
    with store.writing():
        made = store.settings.get("salt") or os.urandom(16).hex()  # another process may have been first
        store.settings.set("salt", made)
    return made
