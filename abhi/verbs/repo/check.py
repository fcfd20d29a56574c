"""What `fsck` checks in a folder of notes beside its records: the files themselves, and the folder's policy."""

from msgspec import Struct

from abhi import git
from abhi.errors import NotFoundError, WaggleError
from abhi.model.kinds import NODES
from abhi.model.visible import visible_records
from abhi.notes import config, policy
from abhi.notes.config import Policy
from abhi.notes.folder import CONFIG, GitFolder
from abhi.notes.records import link_key
from abhi.workspace.note_sources import NotesRead, in_commit


class FolderFindings(Struct, frozen=True):
    policy: Policy
    errors: list[str]  # each starts with the path of its file, if it is about one
    warnings: list[str]


def check_folder(notes: NotesRead, against: str) -> FolderFindings:
    """With `against`, the policy is that commit's, so that a pull request cannot loosen the rules that it must pass."""
    errors = [f"{path}: {problem}" for path, problem in notes.problems.items()]
    try:
        rules = config.read(notes.folder).policy
    except WaggleError as error:
        rules = Policy()
        errors.append(str(error))
    earlier = in_commit(notes, "HEAD") if not against and not isinstance(notes.folder, GitFolder) else None
    if against:
        if (target := in_commit(notes, against)) is None:
            raise NotFoundError(f"git knows no commit called {against}", "fetch the target branch first")
        rules = config.read(target.folder).policy
        top = git.work_tree_of(notes.place / CONFIG)
        fork = git.merge_base(top, against) if top and not isinstance(notes.folder, GitFolder) else ""
        earlier = in_commit(notes, fork) if fork else target

    entries, path_of = notes.loaded.entries, notes.folder.path_of
    names = {entry.node_id: name for name, entry in entries.items() if entry.node_id}
    deleted = []
    if earlier and rules.max_deletions is not None:
        deleted = [name for name, one in earlier.loaded.entries.items() if one.node_id and one.node_id not in names]
    nodes = [node for line in notes.loaded.lines[NODES].values() for node in visible_records(NODES, line)[:1]]
    for id, message in policy.violations(rules, nodes, sorted(deleted)):
        errors.append(f"{path_of(names[id])}: {message}" if id else message)
    if rules.no_conflicts:  # sides that only differ in their tags or links are no conflict of the records
        settled = {node.id for node in nodes if not node.conflict}
        marked = sorted(name for name, entry in entries.items() if entry.has_markers and entry.node_id in settled)
        errors += [f"{path_of(name)}: it has conflict markers" for name in marked]
    keys = {link_key(name) for name in names.values()}
    warnings = [
        f"{path_of(name)}: it links to {target}, which is not there"
        for name, entry in sorted(entries.items())
        for target in entry.targets
        if target not in keys
    ]
    return FolderFindings(rules, errors, warnings)


def with_paths(notes: NotesRead, errors: list[str]) -> list[str]:
    """Each message after the path of the first note that it names by id."""
    paths = {entry.node_id: notes.folder.path_of(name) for name, entry in notes.loaded.entries.items()}
    paths |= {id: notes.folder.path_of(name) for name, entry in notes.loaded.entries.items() for id in entry.edge_ids}
    for line in notes.loaded.lines[NODES].values() if errors else ():
        paths |= {one.conflict: paths[one.id] for one in visible_records(NODES, line)[:1] if one.conflict}
    found = (next((paths[word] for word in error.split() if word in paths), "") for error in errors)
    return [f"{path}: {error}" if path else error for path, error in zip(found, errors, strict=True)]
