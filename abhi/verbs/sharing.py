"""Cutting a source down to what may be handed over. Files, remotes and every other export start here."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from abhi.file.source import Source
from abhi.model.kinds import TEXT_FIELD
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.snapshot.vectors import Held
from abhi.store.protocol import Store
from abhi.verbs.workspace import Workspace
from abhi.views import ignore
from abhi.views.redaction import Redactor
from abhi.views.restrict import restrict
from abhi.views.trim import Trimmer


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
) -> Share:
    """The part of `source` inside `chosen`, less what is private, ignored or redacted.

    `folder` is where the output goes, whose .abhiignore counts too. `sift` says that the source may hold
    private records, which the working graph's own shareable part never does.
    """
    snapshot, view = source.snapshot(), narrowed(source.view, chosen)
    # Rules guard what leaves a database. Applied to a merge of files, they would drop other people's records.
    ignores = ignore.load(filter(None, (workspace.db.parent, Path(), folder))) if source.is_database else None
    narrows = replace(view, embeddings=source.view.embeddings) != source.view
    foreign: set[str] = set()
    ignored = 0
    if narrows or ignores or sift:
        private = _private_ids(workspace.store) if source.is_local else set()
        restricted = restrict(snapshot, chosen, private, ignores)
        snapshot, foreign, ignored = restricted.snapshot, restricted.foreign_sessions, restricted.ignored
    whole, redactor = snapshot, Redactor(redact)
    if narrows or foreign or redact:
        salt = _salt(workspace.store) if source.is_local else source.snapshot().root

        def quotable(session: str) -> bool:
            return session not in foreign and (not session or chosen.session_id in ("", session))

        snapshot = Trimmer(redactor, quotable, salt, turns=chosen.transcripts).trim(snapshot)
    complete = source.complete and not ignored and snapshot is whole
    view = replace(view, **{name: redactor.text(getattr(view, name)) for name in ("project", "agent_id", "session_id")})
    return Share(snapshot if view.embeddings else replace(snapshot, vectors=Held()), view, complete, ignored)


def narrowed(held: View, chosen: View) -> View:
    return View(
        project=chosen.project or held.project,
        agent_id=chosen.agent_id or held.agent_id,
        session_id=chosen.session_id or held.session_id,
        since=max(chosen.since, held.since),
        transcripts=chosen.transcripts and held.transcripts,
        embeddings=chosen.embeddings and held.embeddings,
    )


def _private_ids(store: Store) -> set[str]:
    """What is private now must not leave through a commit from before it was."""
    withheld = store.graph.withheld()
    return {id for kind in TEXT_FIELD for id in withheld[kind]}


def _salt(store: Store) -> str:
    with store.writing():
        salt = store.settings.get("salt") or os.urandom(16).hex()
        store.settings.set("salt", salt)
    return salt
