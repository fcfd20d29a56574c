"""A project's checkpoints: FOLDER/PROJECT/MACHINE.abhi, so that machines sharing a folder never write one file.

Beside each, MACHINE.project lists the project's identities, since machines may know it under different names.
"""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from abhi import canonical
from abhi.atomic import replacing
from abhi.errors import WaggleError
from abhi.model.kinds import DEFAULT_TENANT, EVERY_PROJECT
from abhi.recall.index import Scope
from abhi.store.setting_keys import CHECKPOINT_NAME, PULLED_CHECKPOINTS
from abhi.workspace.workspace import Workspace

_IDENTITIES = ".project"


def save(workspace: Workspace, folder: Path, project: str, recipients: Sequence[str] = ()) -> Path | None:
    """Write this machine's checkpoint of a project, unless it has nothing. Every rule for exports applies."""
    from abhi.sharing.options import Export
    from abhi.verbs.exchange.checkpoint_context import checkpoint

    project = "" if project == EVERY_PROJECT else project
    if _is_empty(workspace, project):
        return None
    store = workspace.store
    with store.writing():
        machine = CHECKPOINT_NAME.get(store) or os.urandom(6).hex()
        CHECKPOINT_NAME.set(store, machine)
    path = _project_folder(workspace, folder, project) / f"{machine}.abhi"
    export = Export(
        path, project=project or None, everything=not project, for_others=False, usual_recipients=recipients
    )
    checkpoint(workspace, export)
    if ids := _identities(workspace, project):
        with replacing(path.with_suffix(_IDENTITIES)) as stream:
            stream.write("\n".join(sorted(ids)).encode())
    return path


def could_fill(workspace: Workspace, folder: Path, project: str) -> bool:
    """Whether there are checkpoints of any project, and this one has no memory."""
    return any(folder.glob("*/*.abhi")) and _is_empty(workspace, project)


def pull_if_empty(workspace: Workspace, folder: Path, project: str) -> list[WaggleError]:
    """Give a project with no memory here what its checkpoints hold. Return why any could not be pulled.

    Each file is pulled once, so undoing the pull lasts. This database's own is never pulled: it may be of another
    branch.
    """
    project = "" if project == EVERY_PROJECT else project
    paths = _checkpoints_of(workspace, folder, project)
    if not paths or not _is_empty(workspace, project):
        return []
    from abhi.verbs.exchange.pull import pull

    store, refusals = workspace.store, []
    for path in paths:
        name, version = f"{path.parent.name}/{path.name}", path.stat().st_mtime_ns
        if PULLED_CHECKPOINTS.get(store, name) == version or path.stem == CHECKPOINT_NAME.get(store):
            continue
        try:
            pull(workspace, path, project="*")
        except WaggleError as error:
            refusals.append(WaggleError(str(error), f"run `waggle pull {path}`"))
            continue
        with store.writing():
            PULLED_CHECKPOINTS.set(store, name, version)
    return refusals


def _checkpoints_of(workspace: Workspace, folder: Path, project: str) -> list[Path]:
    """Return a project's checkpoint files, matched by project id where both sides have one, and else by name."""
    ids, named = _identities(workspace, project), _project_folder(workspace, folder, project)

    def is_its(path: Path) -> bool:
        listed = path.with_suffix(_IDENTITIES)
        if ids and listed.is_file():
            return not ids.isdisjoint(listed.read_text(encoding="ascii", errors="replace").split())
        return path.parent == named

    return sorted(filter(is_its, folder.glob("*/*.abhi")))


def _identities(workspace: Workspace, project: str) -> frozenset[str]:
    """Return the project's ids, hashed with the tenant, since tenants may share the folder."""
    from abhi.workspace.projects import names

    found = (
        names.meant_here(workspace.store, names.projects_in(workspace.store), project) if workspace.has_store else None
    )
    return (
        frozenset(canonical.fingerprint(workspace.tenant, id) for id in found.ids)
        if found and found.has_repository
        else frozenset()
    )


def _is_empty(workspace: Workspace, project: str) -> bool:
    if not workspace.has_store:
        return True
    listing, scope = workspace.store.listing, Scope(projects=(project,) if project else ())
    return not (listing.node_ids(scope, limit=1) or listing.turn_ids(scope))


def _project_folder(workspace: Workspace, folder: Path, project: str) -> Path:
    """Return a project's folder. A name that is not safe on every file system is simplified and gains a digest."""
    if workspace.tenant == DEFAULT_TENANT and re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", project):
        return folder / project
    readable = re.sub(r"[^a-z0-9]+", "-", project.lower()).strip("-")[:40] or "project"
    return folder / f"{readable}.{hashlib.sha256(repr((workspace.tenant, project)).encode()).hexdigest()[:12]}"
