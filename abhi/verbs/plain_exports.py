"""What exports for other programs have in common: the same checks as a memory file, for a part of one."""

import os
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from abhi.atomic import replacing
from abhi.errors import WaggleError
from abhi.file.source import Source
from abhi.history import commits
from abhi.model.face import Face
from abhi.model.kinds import EDGES, MEMORY_KINDS, NODES
from abhi.paths import usable_path
from abhi.snapshot import patching
from abhi.snapshot.changes import Change, no_changes
from abhi.snapshot.snapshot import Snapshot
from abhi.verbs import copies, database_sources, overwriting, scoping, secrets
from abhi.verbs.export import Export
from abhi.verbs.sharing import share
from abhi.verbs.visible_records import visible
from abhi.verbs.workspace import Workspace

_HEAD_BYTES = 512


def require_plain(export: Export, what: str) -> None:
    if export.encrypt or export.recipients or export.passphrase or export.sign or export.sign_as:
        raise WaggleError(f"{what} cannot be encrypted or signed", "write an .abhi file with `waggle commit`")
    if export.usual_recipients and not export.decrypt and isinstance(export.to, str | os.PathLike):
        raise WaggleError(
            f"the `recipients` setting asks for encrypted files, and {what} is plain text",
            "give --decrypt on the command line to write it all the same",
        )


def shareable_source(workspace: Workspace) -> Source:
    store = workspace.store
    with store.reading():
        snapshot = database_sources.shareable(store, commits.working(store))
    return database_sources.working_source(lambda: snapshot)


def path_of(export: Export) -> Path | None:
    """None for a stream."""
    if not isinstance(export.to, str | os.PathLike):
        return None
    path = usable_path(export.to).absolute()
    if path.is_dir():
        raise WaggleError(f"{path} is a folder", "give the name of a file")
    return path


def shared(workspace: Workspace, export: Export) -> Snapshot:
    """What may leave of the export's view."""
    source, path = shareable_source(workspace), path_of(export)
    view = replace(scoping.chosen_view(export, source, None), embeddings=False)
    snapshot = share(workspace, source, view, redact=export.redact, folder=path and path.parent, sift=True).snapshot
    if next(visible(snapshot), None) is None:
        scoping.check_empty_output(export, source, None)
    return snapshot


def graph_of(snapshot: Snapshot) -> tuple[list[Face], list[Face]]:
    """Its nodes and its edges."""
    found = list(takewhile(lambda face: face.kind in (NODES, EDGES), visible(snapshot)))
    return [face for face in found if face.kind == NODES], [face for face in found if face.kind == EDGES]


def check(
    workspace: Workspace, export: Export, snapshot: Snapshot, faces: Sequence[Face], beside: str = ""
) -> list[str]:
    """Refuse if these records of the snapshot, or the text beside them, may not go out. Return their projects."""
    projects = sorted({face.fields.get("project", "") for face in faces if face.kind != EDGES})
    path = path_of(export)
    if path and not export.everything:
        scoping.check_git_work_tree(path, projects, ())
    part = no_changes()
    for kind in MEMORY_KINDS:
        held = snapshot.find(kind, {face.record for face in faces if face.kind == kind})
        part[kind] = {id: Change(None, line) for id, line in held.items()}
    outgoing = patching.apply(Snapshot(), part)
    secrets.check(outgoing, workspace.store, texts=[beside], force=export.force, remember=export.remember_forced)
    return projects


def check_replaceable(workspace: Workspace, export: Export, path: Path, opening: str, what: str) -> None:
    """Only a file that starts as this kind does may be replaced, and a redacted one only by another."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    head = b""
    if path.is_file() and not path.samefile(workspace.db):  # closing the database's file would drop its locks
        with path.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
    if not head.decode("utf-8-sig", "ignore").replace("\r", "").startswith(opening):
        raise WaggleError(f"{path} is not {what}, so it was left alone", "choose another path")
    if not export.overwrite and copies.lacks_a_pattern(workspace.store, path, export.redact):
        raise overwriting.was_redacted(path)


def write(workspace: Workspace, export: Export, path: Path | None, pieces: Iterable[str]) -> str:
    """Write to the path, or else to the export's stream. Return what to call the place."""
    if path is None:
        assert not isinstance(export.to, str | os.PathLike)
        export.to.writelines(piece.encode() for piece in pieces)
        export.to.flush()
        return "-"
    with replacing(path) as stream:
        stream.writelines(piece.encode() for piece in pieces)
    copies.note_written(workspace.store, path, export.redact)
    return str(path)
