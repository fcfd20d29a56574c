"""What this machine remembers for .abhiignore: where rules have applied, and the turns of deleted ignored nodes."""

import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, unquote

import msgspec

from abhi.model.face import Face
from abhi.model.kinds import TURNS
from abhi.recall.index import Scope
from abhi.remote import places
from abhi.remote.registry import Remote
from abhi.store.protocol import Store
from abhi.verbs.workspace import Workspace
from abhi.views import ignore
from abhi.views.quotes import sources

_FOLDERS, _TURN = "remote-rules/folders", "ignored-turn/"


def rule_files_for(workspace: Workspace, remote: Remote) -> list[Path]:
    """Rules that have guarded one sync go on doing so, from whichever folder the next one runs."""
    store, noted = workspace.store, _noted_folders(workspace.store)
    own = [] if places.is_bucket(remote.url) else [Path(remote.url)]
    files = ignore.files_in([workspace.db.parent, Path(), *noted, *own])
    if new := {path.parent for path in files} - {*noted}:
        with store.writing():
            folders = sorted(map(bytes, {*_noted_folders(store), *new}))
            store.settings.set(_FOLDERS, msgspec.json.encode(folders).decode())
    return files


def _noted_folders(store: Store) -> list[Path]:
    noted = msgspec.json.decode(store.settings.get(_FOLDERS) or "[]", type=list[bytes])
    return [Path(os.fsdecode(folder)) for folder in noted]


def outlast(store: Store, home: Path, nodes: Iterable[Face]) -> None:
    """Before these nodes are deleted, note the turns that they keep back. Deleting one must not let its words out."""
    ignores = ignore.load(ignore.files_in([home, Path(), *_noted_folders(store)]))
    rows = [node.row() for node in nodes]
    for row in (row for row in rows if ignores and ignores(row["project"], row["node_type"], row["label"])):
        for session, words in sources(row["session_id"], row["content"], row["evidence_records"]):
            ids = store.listing.turn_ids(Scope(session_id=session)) if words else ()
            for turn in store.graph.faces(TURNS, ids).values():
                if words in turn.text and turn.fields.get("session_id", "") == session:
                    store.settings.set(_TURN + quote(turn.record), "")


def ignored_turns(store: Store) -> frozenset[str]:
    return frozenset(map(unquote, store.settings.under(_TURN)))
