"""Rewriting every commit without certain lines. Only a purge does this."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from abhi.history import commits, reachable
from abhi.model import line as lines
from abhi.model.kinds import KINDS, Kind
from abhi.snapshot import chunk as chunks
from abhi.snapshot import patch
from abhi.snapshot.changes import Change, no_changes
from abhi.snapshot.summary import Commit
from abhi.store.protocol import Store
from abhi.store.setting_keys import BRANCHES, TAGS


def all_commits(store: Store) -> list[Commit]:
    return reachable.ancestry(store, store.objects.commit_ids())


def every_chunk(store: Store, history: list[Commit]) -> Iterator[tuple[Kind, str, bytes]]:
    """Each chunk of any of these commits, once, with its digest."""
    seen: set[str] = set()
    for commit in history:
        if new := {chunk.digest for chunk in reachable.new_chunks(store, commit, seen)}:
            snapshot = commits.snapshot_of(store, commit)
            for kind in KINDS:
                for chunk, data in snapshot.read(kind, (chunk for chunk in snapshot.tree[kind] if chunk.digest in new)):
                    yield kind, chunk.digest, data


def rewrite(store: Store, replacements: dict[bytes, bytes | None], reword: Callable[[Commit], str]) -> int:
    """Apply `replacements` to the lines of every commit, and take its message from `reword`. Count the changed ones."""
    history = all_commits(store)
    tainted = {
        digest: (kind, held)
        for kind, digest, data in every_chunk(store, history)
        if (held := replacements.keys() & chunks.split(data))
    }
    moved: dict[str, str] = {}
    for commit in history:
        snapshot, found = commits.snapshot_of(store, commit), no_changes()
        for chunk in (chunk for listed in snapshot.tree.values() for chunk in listed if chunk.digest in tainted):
            kind, held = tainted[chunk.digest]
            found[kind].update((lines.key(line).id, Change(line, replacements[line])) for line in held)
        root = commits.put_tree(store, patch.apply(snapshot, found)) if any(found.values()) else commit.tree
        parents = tuple(moved.get(parent, parent) for parent in commit.parents)
        if (new := replace(commit, tree=root, parents=parents, message=reword(commit))) != commit:
            moved[commit.id] = commits.put(store, new).id
    for family in (BRANCHES, TAGS):
        for name, id in family.all(store).items():
            family.set(store, name, moved.get(id, id))
    store.journal.repoint(moved)
    return len(moved)
