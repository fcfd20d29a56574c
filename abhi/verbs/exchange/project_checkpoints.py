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
from abhi.git import work_tree_of
from abhi.history import ignored_turns, refs
from abhi.model.kinds import DEFAULT_TENANT, EVERY_PROJECT
from abhi.recall.index import Scope
from abhi.remote import registry
from abhi.store.setting_keys import CHECKPOINT_NAME, PULLED_CHECKPOINTS
from abhi.workspace.workspace import Workspace

_IDENTITIES = ".project"
_OF_BRANCH = "-branch-"  # in the name of a checkpoint that was written on another branch


def save(
    workspace: Workspace, folder: Path, project: str, recipients: Sequence[str] = (), rule_folders: Sequence[Path] = ()
) -> Path | None:
    """Write this machine's checkpoint of a project, unless it has nothing. Every rule for exports applies.

    So does the .abhiignore of each of the project's folders, and of `rule_folders`.
    """
    from abhi.sharing.options import Export
    from abhi.verbs.exchange.checkpoint_context import checkpoint

    project = "" if project == EVERY_PROJECT else project
    if is_empty(workspace, project):
        return None
    store = workspace.store
    with store.writing():
        machine = CHECKPOINT_NAME.get(store) or os.urandom(6).hex()
        CHECKPOINT_NAME.set(store, machine)
    branch = "" if is_on_main_branch(workspace) else _OF_BRANCH + canonical.fingerprint(refs.current_branch(store))[:8]
    path = _project_folder(workspace, folder, project) / f"{machine}{branch}.abhi"
    export = Export(
        path,
        project=project or None,
        everything=not project,
        for_others=False,
        rule_folders=[*rule_folders, *_rule_folders(workspace, project)],
        usual_recipients=recipients,
    )
    _keep_out_of_git(path)
    checkpoint(workspace, export)
    if ids := _identities(workspace, project):
        with replacing(path.with_suffix(_IDENTITIES)) as stream:
            stream.write("\n".join(sorted(ids)).encode())
    return path


def has_others(workspace: Workspace, folder: Path) -> bool:
    """Whether another machine has written a checkpoint of any project."""
    return any(not _is_own(workspace, path) for path in folder.glob("*/*.abhi"))


def is_on_main_branch(workspace: Workspace) -> bool:
    """Whether this is the first branch, or one that syncs automatically. Checkpoints are pulled only there."""
    if not workspace.has_store:
        return True
    followed = (remote.branch for remote in registry.all_remotes(workspace.store).values() if remote.auto_sync)
    return refs.current_branch(workspace.store) in (refs.FIRST_BRANCH, *followed)


def unpulled(workspace: Workspace, folder: Path, project: str) -> list[Path]:
    """Return other machines' checkpoints of a project that have changed since they were last pulled.

    Those that were written on another branch count only while the project has no memory here.
    """
    project = "" if project == EVERY_PROJECT else project
    if not is_on_main_branch(workspace):
        return []
    return [
        path
        for path in _checkpoints_of(workspace, folder, project)
        if not _is_own(workspace, path)
        and PULLED_CHECKPOINTS.get(workspace.store, _name(path)) != path.stat().st_mtime_ns
        and (_OF_BRANCH not in path.stem or is_empty(workspace, project))
    ]


def pull_one(workspace: Workspace, path: Path) -> None:
    """Pull a checkpoint, and remember which version of the file that was."""
    from abhi.verbs.exchange.pull import pull

    version = path.stat().st_mtime_ns
    pull(workspace, path, project="*")
    with workspace.store.writing():
        PULLED_CHECKPOINTS.set(workspace.store, _name(path), version)


def _rule_folders(workspace: Workspace, project: str) -> list[Path]:
    """Return the project's folders on this machine, and those inside them where a conversation has found rules."""
    from abhi.workspace.projects import identify, names

    store = workspace.store
    found = names.meant_here(store, names.projects_in(store), project)
    own = [path for path, note in identify.folders(store).items() if not project or (found and note.id in found.ids)]
    return [*own, *(path for path in ignored_turns.rule_folders(store, "remote") if any(map(path.is_relative_to, own)))]


def _keep_out_of_git(path: Path) -> None:
    """A checkpoint holds conversations, so git ignores a new folder of them. Its owner may delete that rule."""
    if work_tree_of(path) and not path.parent.exists():
        with replacing(path.with_name(".gitignore")) as stream:
            stream.write(b"*\n")


def _name(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def _is_own(workspace: Workspace, path: Path) -> bool:
    return workspace.has_store and path.stem.partition(_OF_BRANCH)[0] == CHECKPOINT_NAME.get(workspace.store)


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


def is_empty(workspace: Workspace, project: str) -> bool:
    """Whether the project has no node and no turn here."""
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
