"""Which .abhiignore rules apply to a remote."""

from pathlib import Path

from abhi.history import ignored_turns as marks
from abhi.remote import places
from abhi.remote.registry import Remote
from abhi.verbs.workspace import Workspace
from abhi.views import ignore


def rule_files_for(workspace: Workspace, remote: Remote) -> list[Path]:
    """Rules that have guarded one sync go on doing so, from whichever folder the next one runs."""
    store, noted = workspace.store, marks.rule_folders(workspace.store)
    own = [] if places.is_bucket(remote.url) else [Path(remote.url)]
    files = ignore.files_in([workspace.db.parent, Path(), *noted, *own])
    marks.note_rule_folders(store, files)
    return files
