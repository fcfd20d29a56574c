"""What this machine last saw of a vault: its export, and each later import that has not been undone.

It holds fingerprints and no text, so a purge has nothing to find in it.
"""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from abhi.interop.vault.folder import NoteState, VaultManifest, mark
from abhi.model import line as lines
from abhi.model import stand_in
from abhi.model.kinds import KINDS
from abhi.snapshot import chunk as chunks
from abhi.store.protocol import Store
from abhi.store.setting_keys import VAULT_IMPORTS
from abhi.workspace.sources import opened
from abhi.workspace.workspace import Workspace


class _Import(Struct, frozen=True):
    export: str
    operation: int | None
    notes: dict[str, NoteState]  # each path is a fingerprint, since a file name spells its label


_IMPORTS = VAULT_IMPORTS.holding(list[_Import])


def holds_all(workspace: Workspace, export: Path) -> bool:
    """Fast path that saves a pull: whether memory clearly has each exported record, or a later version of it."""
    with opened(workspace) as sources:
        snapshot = sources.open(export).snapshot()
        for kind in KINDS:
            for _, data in snapshot.read(kind):
                exported = {stand_in.original_of(line) or lines.key(line).id: line for line in chunks.split(data)}
                held = workspace.store.graph.lines(kind, exported)
                if not all(id in held and _is_covered(line, held[id]) for id, line in exported.items()):
                    return False
    return True


def _is_covered(exported: bytes, held: bytes) -> bool:
    return held == exported or bool(stand_in.original_of(exported)) or lines.supersedes(held, exported)


def last_seen(store: Store, root: Path, manifest: VaultManifest) -> dict[str, NoteState]:
    """Return the last known state of each note, by node id. Its path is hashed, so compare it with `mark(path)`."""
    seen = _with_hashed_paths(manifest.notes)
    imports = _imports(store, root, manifest)
    undone = {one.seq for one in store.journal.newest_first() if one.undone} if imports else set()
    for one in imports:
        if one.operation not in undone:
            seen |= one.notes
    return seen


def note_import(
    store: Store, root: Path, manifest: VaultManifest, operation: int | None, notes: dict[str, NoteState]
) -> None:
    if notes:
        imports = [
            *_imports(store, root, manifest),
            _Import(manifest.content_hash, operation, _with_hashed_paths(notes)),
        ]
        _IMPORTS.set(store, _key(root), imports)


def forget_imports(store: Store, root: Path) -> None:
    with store.writing():
        _IMPORTS.set(store, _key(root), None)


def _imports(store: Store, root: Path, manifest: VaultManifest) -> list[_Import]:
    saved = _IMPORTS.get(store, _key(root)) or []
    return [one for one in saved if one.export == manifest.content_hash]


def _with_hashed_paths(notes: dict[str, NoteState]) -> dict[str, NoteState]:
    return {id: replace(entry, path=mark(entry.path)) for id, entry in notes.items()}


def _key(root: Path) -> str:
    return mark(ascii(str(root.resolve())))
