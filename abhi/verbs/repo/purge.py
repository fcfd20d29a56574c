"""The part of `purge` that reaches the caches of work trees' notes. The files are git's, so it only names them."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from abhi.model import line as lines
from abhi.model.kinds import EDGES, NODES
from abhi.notes.folder import NAME, NOTES
from abhi.workspace import mount as mounts
from abhi.workspace.with_notes import seeing_notes
from abhi.workspace.workspace import Workspace


class CachedNote(NamedTuple):
    top: Path  # of its work tree
    name: str
    node_id: str

    @property
    def path(self) -> str:
        return str(self.top / NAME / NOTES / self.name)


def find_notes(workspace: Workspace, offends: Callable[[bytes], bool]) -> list[CachedNote]:
    """The notes, in any work tree that Waggle has read, that give a record with an offending line."""
    seeing_notes(workspace)  # so that this work tree's cache is up to date
    found = []
    for top, cache in mounts.cached_work_trees(workspace):
        with cache.reading():
            ids = {
                lines.key(line).id for kind in (NODES, EDGES) for line in cache.graph.all_lines(kind) if offends(line)
            }
            entries = mounts.entries_of(cache.files()) if ids else {}
        for name, entry in sorted(entries.items()):
            if entry.node_id in ids or not ids.isdisjoint(entry.edge_ids):
                found.append(CachedNote(top, name, entry.node_id))
    return found


def erase_notes(workspace: Workspace, notes: list[CachedNote]) -> None:
    """Take these notes out of the caches, with every trace of the notes that earlier checkouts had."""
    for top, cache in mounts.cached_work_trees(workspace):
        with cache.writing():
            mounts.forget(cache, [note.name for note in notes if note.top == top])
        mounts.compact(cache)
