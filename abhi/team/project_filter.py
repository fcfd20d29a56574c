"""Which records a key that is limited to projects may reach. Reading, writing and syncing all use this."""

from collections.abc import Iterable, Set

from msgspec.structs import replace

from abhi.model import line as lines
from abhi.model.kinds import EDGES, ENDS, KINDS, NODES, REPOS, TEXT_FIELD, WINDOWS, Fields, Kind
from abhi.model.projects import ID_PREFIX, names_in
from abhi.model.visible import visible_records
from abhi.recall.index import Scope
from abhi.snapshot.changes import Changes, no_changes
from abhi.store.protocol import Graph
from abhi.team.grants import ForbiddenError
from abhi.workspace.draft import repo_id


class ProjectFilter:
    """Tests records against a key's projects.

    An edge is inside if both its endpoints are. Windows and repos go by their ids, which spell their project.
    """

    def __init__(self, graph: Graph, projects: tuple[str, ...]) -> None:
        self._graph, self.projects = graph, projects
        self._repos = set(map(repo_id, projects))

    def refusal(self) -> ForbiddenError:
        return ForbiddenError(
            f"this key reaches only the projects {', '.join(self.projects)}", "give one of them as the project"
        )

    def narrowed(self, scope: Scope) -> Scope:
        allowed = tuple(project for project in self.projects if not scope.projects or project in scope.projects)
        if not allowed:
            raise self.refusal()
        return replace(scope, projects=allowed)

    def nodes_among(self, ids: Iterable[str]) -> set[str]:
        """Return those of these node ids that are inside, deleted or not. An id may be that of a conflict's side."""
        wanted = set(ids)
        records = self.lines(NODES, wanted).keys()
        sides = self._graph.visible(NODES, wanted - records).values()
        owners = self.lines(NODES, {side.record for side in sides})
        return {*records, *(side.id for side in sides if side.record in owners)}

    def lines(self, kind: Kind, ids: Iterable[str]) -> dict[str, bytes]:
        """The stored lines that are inside, judged by what readers see of them."""
        held = self._graph.lines(kind, ids)
        return {id: held[id] for id in self._inside(kind, {id: _shown(kind, line) for id, line in held.items()})}

    def sift(self, changes: Changes) -> tuple[Changes, Changes]:
        """Split changes into those that start and end inside the projects, and the others."""
        inside, outside = no_changes(), no_changes()
        for kind in KINDS:
            by_id = changes.get(kind, {})
            taken = {*self._graph.lines(kind, by_id), *self._graph.visible(kind, by_id)}
            own = self.nodes_among(by_id) if kind == NODES else self.lines(kind, by_id).keys()
            versions = {id: lines.parts(new).all_fields if new else [] for id, (_, new) in by_id.items()}
            allowed = self._inside(kind, versions, inside[NODES].keys()) - (taken - own)
            for id, change in by_id.items():
                (inside if id in allowed else outside)[kind][id] = change
        return inside, outside

    def _inside(self, kind: Kind, records: dict[str, list[Fields]], arriving: Set[str] = frozenset()) -> set[str]:
        if kind != EDGES:
            return {id for id, versions in records.items() if all(self._holds(kind, id, one) for one in versions)}
        ends = {id: {one.get(end, "") for one in versions for end in ENDS} for id, versions in records.items()}
        nodes = self.nodes_among(set().union(*ends.values())) | set(arriving)
        return {id for id, needed in ends.items() if needed <= nodes}

    def _holds(self, kind: Kind, id: str, fields: Fields) -> bool:
        if kind in TEXT_FIELD:
            return fields.get("project", "") in self.projects
        if kind == REPOS and id.startswith(ID_PREFIX):
            return self._is_own_project(id, fields)
        if kind == REPOS:
            return id in self._repos and fields.get("name", self.projects[0]) in self.projects
        if kind == WINDOWS:
            return self._is_own_window(id) and fields.get("repo_id") in self._repos
        return all(self._is_own_window(fields.get(end, "")) for end in ("source_window_id", "target_window_id"))

    def _is_own_project(self, id: str, fields: Fields) -> bool:
        """Whether a project record is inside. It may not gain a name, or that name's records would come to this key."""
        held = self._graph.visible(REPOS, [id]).get(id)
        allowed = {*self.projects, *(names_in(held.fields) if held else ())}
        return fields.get("name") in self.projects and names_in(fields) <= allowed

    def _is_own_window(self, id: str) -> bool:
        return any(id.startswith(f"{repo}:") for repo in self._repos)


def _shown(kind: Kind, line: bytes) -> list[Fields]:
    """Return the fields that readers see. A hidden version may name the project that the record was moved from."""
    return [record.fields for record in visible_records(kind, line) if record.kind == kind] or lines.parts(
        line
    ).all_fields
