"""project: list, rename and merge projects."""

from collections import Counter

from msgspec import Struct
from msgspec.structs import replace

from abhi.errors import NotFoundError, WaggleError
from abhi.history import admission
from abhi.model import projects
from abhi.model.kinds import NO_PROJECT_REPO, NODES, REPOS, TURNS, Kind
from abhi.model.projects import NOT_NAMES, Project
from abhi.model.visible import visible_records
from abhi.snapshot.changes import Changes
from abhi.store.protocol import Store
from abhi.workspace.draft import Draft, editing
from abhi.workspace.projects import identify, names
from abhi.workspace.projects.moves import moved, rewritten_records
from abhi.workspace.workspace import Workspace

_LONGEST_NAME = 200


class ProjectSummary(Struct, frozen=True, kw_only=True):
    name: str  # "" holds what has no project, and "*" what applies to every project
    nodes: int
    turns: int
    former_names: list[str]  # they still work
    folders: list[str]  # on this machine
    same_history_as: list[str]  # other projects that began with the same commit, as copies of a template do


class ProjectMoved(Struct, frozen=True, kw_only=True):
    old_name: str
    name: str
    nodes: int  # that moved
    turns: int


def list_projects(workspace: Workspace) -> list[ProjectSummary]:
    """Every project that has records, or whose repository is known, by name."""
    store = workspace.store
    with store.reading():
        nodes, turns = (Counter(store.graph.tally(kind, "project")) for kind in (NODES, TURNS))
        known = {project.name: project for project in names.projects_in(store)}
        noted = identify.folders(store) if workspace.opens_files else {}

    def summary(project: Project) -> ProjectSummary:
        return ProjectSummary(
            name=project.name,
            nodes=nodes[project.name],
            turns=turns[project.name],
            former_names=sorted(project.names - {project.name}),
            folders=sorted(
                str(folder).encode(errors="replace").decode()
                for folder, note in noted.items()
                if note.id in project.ids and folder.is_dir()
            ),
            same_history_as=sorted(
                one.name for one in known.values() if one != project and one.lineage & project.lineage
            ),
        )

    return [summary(known.get(name) or _unrecorded(name)) for name in sorted({*nodes, *turns, *known})]


def rename_project(workspace: Workspace, name: str, new_name: str) -> ProjectMoved:
    """Give a project another name. The old one goes on working, in commands, ignore rules, remotes and keys."""
    new_name = new_name.strip()
    if new_name in (*NOT_NAMES, NO_PROJECT_REPO) or not new_name.isprintable() or len(new_name) > _LONGEST_NAME:
        raise WaggleError(f"a project cannot be called {new_name[:_LONGEST_NAME]!r}", "give a short name on one line")
    with editing(workspace, "project rename") as draft:
        project = _recorded(draft, name)
        if new_name == project.name:
            raise WaggleError(f"the project is called {new_name!r} already")
        holders = [one.name for one in names.projects_in(draft.store) if new_name in one.names and one != project]
        if holders or names.has_records(draft.store, new_name):
            other = holders[0] if holders else new_name
            raise WaggleError(
                f"the name {new_name!r} is taken" + f" by the project that is now {other!r}" * (other != new_name),
                f"choose another, or join the two with `waggle project merge {project.name} {other}`",
            )
        if new_name in project.merged_names:
            raise WaggleError(
                f"{new_name!r} was the name of only a part of this project",
                "choose another, or files and keys that are limited to that part would get all of it",
            )
        first_name = project.first_name or project.name
        renamed = replace(project, name=new_name, former_names=project.names, first_name=first_name)
        return _move(draft, project.name, renamed)


def merge_projects(workspace: Workspace, name: str, into: str) -> ProjectMoved:
    """Move a project's records and repositories into another project. One `undo` takes it back."""
    with editing(workspace, "project merge") as draft:
        source, target = _recorded(draft, name), _recorded(draft, into)
        if source == target:
            raise WaggleError(f"{name!r} and {into!r} are one project already")
        for record in draft.graph.visible(REPOS, source.records).values():
            draft.delete(record)
        merged = replace(
            target,
            ids=target.ids | source.ids,
            merged_names=target.merged_names | source.names,
            lineage=target.lineage | source.lineage,
        )
        return _move(draft, source.name, merged)


def _unrecorded(name: str) -> Project:
    return Project(name=name, ids=frozenset({projects.id_of_name(name)}))


def _recorded(draft: Draft, name: str) -> Project:
    """Find a project. If it has no record, write one outside the operation, so that `undo` can go back to it."""
    store: Store = draft.store
    if name in NOT_NAMES:
        raise WaggleError(f"{name!r} is not a project", "move single nodes with `waggle edit --project`")
    if project := names.find(store, names.projects_in(store), name):
        return project
    if not names.has_records(store, name):
        hint = names.suggestion(store, name) or "`waggle project list` shows them"
        raise NotFoundError(f"there is no project called {name!r}", hint)
    project = _unrecorded(name)
    admission.write(store, rewritten_records(store.graph.lines, project, draft.stamp()), draft.author, "typed")
    return replace(project, records=tuple(project.ids))


def _move(draft: Draft, old_name: str, project: Project) -> ProjectMoved:
    changes = moved(draft.graph.all_lines, {old_name: project.name})
    draft.write(changes)
    draft.write(rewritten_records(draft.graph.lines, project, draft.stamp()))
    return ProjectMoved(old_name=old_name, name=project.name, nodes=_live(changes, NODES), turns=_live(changes, TURNS))


def _live(changes: Changes, kind: Kind) -> int:
    return sum(record.kind == kind for _, line in changes[kind].values() for record in visible_records(kind, line))
