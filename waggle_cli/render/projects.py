"""Projects, for people."""

from collections.abc import Iterator

from abhi.model.kinds import EVERY_PROJECT
from abhi.verbs.remember.project import ProjectMoved, ProjectSummary
from waggle_cli.render.text import count, one_line, paint

_TITLES = {"": "(no project)", EVERY_PROJECT: "(every project)"}


def listing(projects: list[ProjectSummary], current: str) -> Iterator[str]:
    if not projects:
        yield "There are no projects yet."
    for project in projects:
        title = paint(one_line(_TITLES.get(project.name, project.name)), "bold")
        here = "  (this folder)" if current and project.name == current else ""
        yield f"{title}  {_size(project)}{here}"
        if project.former_names:
            yield f"  formerly {one_line(', '.join(project.former_names))}"
        yield from (f"  in {one_line(folder)}" for folder in project.folders)
        if project.same_history_as:
            others = one_line(", ".join(project.same_history_as))
            yield f"  began as {others} did; if they are one project, `waggle project merge` joins them"


def renamed(done: ProjectMoved) -> Iterator[str]:
    yield f"Renamed {one_line(done.old_name)} to {one_line(done.name)}: {_size(done)}. The old name goes on working."


def merged(done: ProjectMoved) -> Iterator[str]:
    name = one_line(done.name)
    yield f"Merged {one_line(done.old_name)} into {name}: {_size(done)}."
    yield f"They now go wherever {name} is sent. `waggle undo` takes this back."


def _size(project: ProjectSummary | ProjectMoved) -> str:
    return f"{count(project.nodes, 'node')}, {count(project.turns, 'turn')}"
