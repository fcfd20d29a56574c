"""Project records, which map a project's name to its repositories.

They are records of the kind `repos`, so they travel with the nodes and turns of their project.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec import Struct

from abhi import canonical
from abhi.model import line as lines
from abhi.model.kinds import EVERY_PROJECT, REPOS, Fields
from abhi.model.record import unflatten
from abhi.model.visible import visible_records

ID_PREFIX = "project:"
NOT_NAMES = ("", EVERY_PROJECT)
_FORMER, _MERGED, _SAME_AS, _LINEAGE = "former:", "merged:", "same-as:", "lineage:"  # then a member, as metadata keys
_QUALIFIED, _FIRST = "qualified_name", "first_name"


class Project(Struct, frozen=True, kw_only=True):
    """A project, combined from the one or more project records that describe it."""

    name: str
    ids: frozenset[str]  # every identity that is this project's, whether or not it has a record
    records: tuple[str, ...] = ()  # the ids of its live records
    former_names: frozenset[str] = frozenset()
    merged_names: frozenset[str] = frozenset()  # of projects that were merged into it
    lineage: frozenset[str] = frozenset()  # digests that copies and templates share too, such as the root commit's
    qualified_name: str = ""  # OWNER/NAME, from the remote
    first_name: str = ""  # before its first rename; imported notes have ids that derive from it

    @property
    def names(self) -> frozenset[str]:
        return self.former_names | self.merged_names | {self.name}

    @property
    def has_repository(self) -> bool:
        """False for a project that only has a record because it was renamed or merged."""
        return bool(self.ids - set(map(id_of_name, self.names)))

    def fields(self) -> Fields:
        """Return the fields of a project record that describes this project."""
        members = {
            _FORMER: self.former_names - self.merged_names - {self.name},
            _MERGED: self.merged_names - {self.name},
            _SAME_AS: self.ids,
            _LINEAGE: self.lineage,
        }
        metadata: Fields = {prefix + member: True for prefix, some in members.items() for member in some}
        texts = {_QUALIFIED: self.qualified_name, _FIRST: self.first_name}
        return {"name": self.name, "metadata": metadata | {key: text for key, text in texts.items() if text}}


def identity(*evidence: str) -> str:
    """Derive a project id from facts about a repository. Every machine gets the same, and it hides the facts."""
    return ID_PREFIX + canonical.fingerprint("project", *evidence)


def id_of_name(name: str) -> str:
    """Return the id of a project that is known only by its name."""
    return identity("name", name)


def names_in(fields: Fields) -> set[str]:
    """Return the current, former and merged names in one version of a project record."""
    return {fields.get("name", ""), *_members([fields], _FORMER), *_members([fields], _MERGED)}


def read(records: Mapping[str, bytes]) -> list[Project]:
    """Return the projects in these `repos` lines, which are keyed by id. Records that share an id are one project."""
    groups: list[tuple[set[str], list[str]]] = []
    live = {id: _versions(line) for id, line in sorted(records.items()) if id.startswith(ID_PREFIX)}
    for id, versions in live.items():
        if versions:
            ids, members = {id, *_members((fields for _, fields in versions), _SAME_AS)}, [id]
            for group in [group for group in groups if not ids.isdisjoint(group[0])]:
                groups.remove(group)
                ids, members = ids | group[0], members + group[1]
            groups.append((ids, members))
    return [
        _project(
            ids, members, [fields for _, fields in sorted((one for id in members for one in live[id]), key=_precedence)]
        )
        for ids, members in groups
    ]


def distinct_names(projects: list[Project]) -> list[str]:
    """Return a unique name for each project. A name that two projects have, or had, goes to neither."""
    claims = Counter(name for project in projects for name in project.names)
    contested = [project for project in projects if claims[project.name] > 1]
    claims.update(project.qualified_name for project in contested if project.qualified_name not in project.names)

    def name_of(project: Project) -> str:
        free = (name for name in (project.name, project.qualified_name) if name and claims[name] == 1)
        return next(free, numbered_name(project.name, min(project.ids)))

    return list(map(name_of, projects))


def name_groups(projects: list[Project]) -> dict[str, list[list[str]]]:
    """Return, for each renamed or merged project, the groups of names that an ignore rule may call it by.

    A record must pass the rules under every group. The first group holds the project's own names, which are synonyms.
    Each name that another project had is a group by itself.
    """
    claims = Counter(name for project in projects for name in project.names)
    groups = {}
    for project in projects:
        own = {project.name, *(name for name in project.former_names if claims[name] == 1)}
        if project.names != {project.name}:
            groups[project.name] = [sorted(own), *([name] for name in sorted(project.names - own))]
    return groups


def numbered_name(name: str, id: str) -> str:
    """Return the name with a suffix derived from the id, to tell it from another project's."""
    return f"{name}-{canonical.fingerprint(id)[:6]}"


def called(projects: Iterable[Project], name: str) -> list[Project]:
    """The projects that have this name now, or else those that had it."""
    found = [project for project in projects if name in project.names]
    return [project for project in found if project.name == name] or found


def with_id(projects: Iterable[Project], *ids: str) -> Project | None:
    """Return the project that has any of these ids."""
    return next((project for project in projects if not project.ids.isdisjoint(ids)), None)


def _versions(line: bytes) -> list[tuple[str, Fields]]:
    """The time and fields of each live version that names a project."""
    if lines.SEVERAL_VERSIONS in line:
        found = [(version.stamp.at, unflatten(version.cells)) for version in lines.decode(line).live]
    else:
        head = lines.parts(line).head
        found = [((head and head.at) or record.created, record.fields) for record in visible_records(REPOS, line)]
    return [(time, fields) for time, fields in found if fields.get("name", "") not in NOT_NAMES]


def _precedence(version: tuple[str, Fields]) -> tuple[int, str, str]:
    """Sort key: a version that lists more ids comes first, since it has been with the repository for longer."""
    time, fields = version
    return -len(_members([fields], _SAME_AS)), time, fields["name"]


def _project(ids: set[str], records: list[str], versions: list[Fields]) -> Project:
    """Combine versions, in order of precedence, into a project. Its name is the first that none lists as old."""
    held = [fields["name"] for fields in versions]
    former, merged = _members(versions, _FORMER), _members(versions, _MERGED)
    name = next((name for name in held if name not in former | merged), held[0])
    return Project(
        name=name,
        ids=frozenset(ids),
        records=tuple(sorted(records)),
        former_names=(former | set(held)) - merged - {name, *NOT_NAMES},
        merged_names=merged - {name, *NOT_NAMES},
        lineage=_members(versions, _LINEAGE),
        qualified_name=_text(versions, _QUALIFIED),
        first_name=_text(versions, _FIRST),
    )


def _text(versions: Iterable[Fields], key: str) -> str:
    values = (fields.get("metadata", {}).get(key) for fields in versions)
    return next((value for value in values if isinstance(value, str)), "")


def _members(versions: Iterable[Fields], prefix: str) -> frozenset[str]:
    keys = (key for fields in versions for key in fields.get("metadata", {}))
    return frozenset(key.removeprefix(prefix) for key in keys if key.startswith(prefix))
