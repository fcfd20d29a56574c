"""Which projects a pull takes from a file.

Whoever can open a pull request can put anything in a repository's file, such as a pinned node for every project. So a
file in a git work tree gives only that repository's project, and those that the user has named for that file.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from abhi import git
from abhi.file.source import Source
from abhi.model import line as lines
from abhi.model import projects, schema
from abhi.model.kinds import EDGES, ENDS, EVERY_PROJECT, REPOS, TEXT_FIELD, WINDOW_EDGES, WINDOWS, Kind
from abhi.snapshot import chunk as chunks
from abhi.snapshot import patch
from abhi.snapshot.changes import Change, no_changes
from abhi.snapshot.snapshot import Snapshot
from abhi.store.protocol import Store
from abhi.store.setting_keys import FILE_PROJECTS
from abhi.workspace.projects import identify, names, repository
from abhi.workspace.workspace import Workspace

Wanted = Callable[[str], bool]  # given a project's name in the file

_REFERENCES: dict[Kind, tuple[str, ...]] = {
    EDGES: ENDS,
    WINDOWS: ("repo_id",),
    WINDOW_EDGES: ("source_window_id", "target_window_id"),
}


class PullLimit(Struct, frozen=True):
    """Which projects a pull took from a file, and which it left."""

    taken: set[str] = set()  # the ids of the projects that passed it, for `remember`
    others: dict[str, int] = {}  # how many nodes and turns of each other project stay out


def chosen_part(
    workspace: Workspace, source: Source, path: Path | None, project: str | None, default_project: str
) -> tuple[Source, PullLimit]:
    """The part of the source that a pull takes. `path` is where it is, if it is a file."""
    whole = source.snapshot()
    wanted = _wanted(workspace, whole, None if source.is_database else path, project, default_project)
    if wanted is None:
        return source, PullLimit()
    snapshot, limit = _limited(whole, wanted)
    return source if snapshot is whole else replace(
        source, snapshot=lambda: snapshot, complete=False, commit=None
    ), limit


def _wanted(
    workspace: Workspace, snapshot: Snapshot, path: Path | None, project: str | None, default_project: str
) -> Wanted | None:
    """The projects to take, or None for all."""
    store = workspace.store
    if project is not None:
        return None if project == EVERY_PROJECT else names.names_in_snapshot(store, project, snapshot).__contains__
    location = repository.locate(path.resolve().parent) if path else None
    if not (path and location and location.git_dir) or default_project == EVERY_PROJECT:
        return None
    own = default_project or identify.project_at(workspace, location, record=False)
    own_names, named, known = (
        names.names_in_snapshot(store, own, snapshot),
        _named(store, path),
        names.projects_in(store),
    )
    theirs = projects.read(names.records_of(snapshot))
    if not default_project:  # the file may call it something else
        named |= identify.identities_of(store, location)

    def wanted(name: str) -> bool:
        ids = _ids(theirs, name)
        if name in own_names or not ids.isdisjoint(named):
            return True
        # It may have been written before the repository had a commit or a remote to be known by.
        return name == location.name and not (projects.called(known, name) or projects.with_id(known, *ids))

    return wanted


def _limited(snapshot: Snapshot, wanted: Wanted) -> tuple[Snapshot, PullLimit]:
    removed, verdicts, others = no_changes(), dict[str, bool](), Counter[str]()
    for kind in TEXT_FIELD:
        for _, data in snapshot.read(kind):
            for record, line in zip(schema.decode(kind, data, snapshot.name), chunks.split(data), strict=True):
                versions = [(record.fields, record.head), *record.others]
                # A purge may take the project out of a deletion, which must still arrive.
                held = {one.project for one, head in versions if one.project or not (head and head.deleted)}
                verdicts |= {name: wanted(name) for name in held - verdicts.keys()}
                if unwanted := [name for name in held if not verdicts[name]]:
                    removed[kind][record.id] = Change(line, None)
                    others.update(unwanted)
    for line in snapshot.lines(REPOS):
        found = lines.parts(line)
        if not all(wanted(fields["name"]) for fields in found.all_fields if "name" in fields):
            removed[REPOS][found.id] = Change(line, None)
    for kind, references in _REFERENCES.items():
        gone = {id for by_id in removed.values() for id in by_id}
        for line in snapshot.lines(kind) if gone else ():
            found = lines.parts(line)
            if any(fields.get(name) in gone for fields in found.all_fields for name in references):
                removed[kind][found.id] = Change(line, None)
    limit = PullLimit(ids_of(snapshot, (name for name, is_wanted in verdicts.items() if is_wanted)), dict(others))
    return patch.apply(snapshot, removed) if any(removed.values()) else snapshot, limit


def ids_of(snapshot: Snapshot, project_names: Iterable[str]) -> set[str]:
    """Return the ids of these projects, for `remember`. `*` is never remembered, so it must be asked for each time."""
    theirs = projects.read(names.records_of(snapshot))
    return {id for name in project_names if name != EVERY_PROJECT for id in _ids(theirs, name)}


def remember(store: Store, path: Path, ids: set[str]) -> None:
    """Let later pulls of this file take these projects unasked."""
    if ids and git.work_tree_of(path) and not ids <= (named := _named(store, path)):
        with store.writing():
            FILE_PROJECTS.set(store, git.file_id(path), named | ids)


def _named(store: Store, path: Path) -> set[str]:
    return set(FILE_PROJECTS.get(store, git.file_id(path)) or ())


def _ids(theirs: list[projects.Project], name: str) -> set[str]:
    return {id for project in projects.called(theirs, name) for id in project.ids} or {projects.id_of_name(name)}
