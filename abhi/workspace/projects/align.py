"""Making two memories agree on their projects' names before they are merged.

Each side's own project records say which project a name means there. Its nodes and turns then move to the name that the
merged project records give that project. So records follow a rename that was made elsewhere, and unrelated repositories
of one name stay apart.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial, reduce

from msgspec import Struct, field
from msgspec.structs import replace

from abhi import canonical
from abhi.errors import WaggleError
from abhi.model import line as lines
from abhi.model import projects
from abhi.model.kinds import KINDS, REPOS, TEXT_FIELD, Kind
from abhi.model.projects import Project
from abhi.model.record import Stamp, union
from abhi.snapshot import chunk as chunks
from abhi.snapshot import patch
from abhi.snapshot.changes import Change, Changes, no_changes
from abhi.snapshot.snapshot import Snapshot
from abhi.store.project_records import records_in
from abhi.store.protocol import Store
from abhi.workspace.projects import names
from abhi.workspace.projects.moves import moved, rewritten_records


class NameAlignment(Struct, frozen=True):
    theirs: Snapshot  # with its records under the agreed names
    own_changes: Changes = field(default_factory=no_changes)  # to the working graph, before the merge
    renamed: list[Project] = []  # this machine's projects whose names change, as they were


def align(store: Store, ours: Snapshot, theirs: Snapshot, *, may_merge_any: bool = False) -> NameAlignment:
    """Work out the moves that give both sides the same project names. `ours` is the working graph. Writes nothing."""
    our_lines, their_lines = records_in(store), names.records_of(theirs)
    if not (our_lines or their_lines):
        return NameAlignment(theirs)
    held = store.graph.lines(REPOS, {*our_lines, *their_lines})
    joined = _joined(held, their_lines)
    mine, merged = projects.read(our_lines), projects.read(joined)
    agreed = dict(zip(merged, projects.distinct_names(merged), strict=True))

    our_names = _new_names_here(store, mine, agreed)
    differing_ids = {id for id, line in their_lines.items() if line != held.get(id)}
    their_names = _new_names_there(mine, projects.read(their_lines), differing_ids, agreed)
    theirs = _with_incoming_moved(store, ours, theirs, their_names)

    absorbed = _absorbed_here(store, mine, our_names)
    changes = _own_moves(store, theirs, our_names, set() if may_merge_any else absorbed)
    for project, name in agreed.items():
        merged_names = project.merged_names | {old for old in absorbed if our_names[old] == name}
        if not _is_settled(joined, project, name) or merged_names != project.merged_names:
            settled = replace(project, name=name, former_names=project.names, merged_names=merged_names)
            changes[REPOS] |= _settled_records(held, joined, settled)
    return NameAlignment(theirs, changes, [project for project in mine if project.name in our_names])


def align_snapshots(*sides: Snapshot) -> list[tuple[Snapshot, dict[str, str]]]:
    """For a merge of files: each side with its records under the agreed names, and the new name for each old one."""
    records = list(map(names.records_of, sides))
    joined = reduce(_joined, records)
    merged = projects.read(joined)
    agreed = dict(zip(merged, projects.distinct_names(merged), strict=True))
    aligned = []
    for side, held in zip(sides, records, strict=True):
        own = projects.read(held)
        owners = {
            name: projects.called(own, name) or projects.called(merged, name) for one in merged for name in one.names
        }
        new_names = {name: _agreed_name(agreed, found[0]) for name, found in owners.items() if len(found) == 1}
        new_names = {old: new for old, new in new_names.items() if old != new}
        changes = moved(side.lines, new_names) if new_names else no_changes()
        for project, name in agreed.items():
            if not _is_settled(joined, project, name):
                changes[REPOS] |= _settled_records(
                    held, joined, replace(project, name=name, former_names=project.names)
                )
        aligned.append((patch.apply(side, changes), new_names))
    return aligned


def refuse_name_clashes(left: Snapshot, right: Snapshot, hint: str) -> None:
    """Raise if the sides have unrelated projects of one name. A push moves no records, so it would join them."""
    merged = projects.read(_joined(names.records_of(left), names.records_of(right)))
    for project in merged:
        if len(projects.called(merged, project.name)) > 1:
            raise WaggleError(
                f"each side has a project called {project.name!r}, and they are different repositories", hint
            )


def _joined(ours: dict[str, bytes], theirs: dict[str, bytes]) -> dict[str, bytes]:
    both = {id for id in ours.keys() & theirs.keys() if ours[id] != theirs[id]}
    return ours | theirs | {id: lines.encode(union(lines.decode(ours[id]), lines.decode(theirs[id]))) for id in both}


def _agreed_name(agreed: dict[Project, str], project: Project) -> str:
    found = projects.with_id(agreed, *project.records)
    return agreed[found] if found else project.name


def _new_names_here(store: Store, mine: list[Project], agreed: dict[Project, str]) -> dict[str, str]:
    """Map old names to agreed ones. A name without a project record here goes with the one project that had it."""
    new_names = {project.name: _agreed_name(agreed, project) for project in mine}
    explained = {name for project in mine for name in project.names}
    for project, name in agreed.items():
        for old in project.names - explained - {name}:
            if projects.called(agreed, old) == [project] and names.has_records(store, old):
                new_names[old] = name
    return {old: new for old, new in new_names.items() if old != new}


def _new_names_there(
    mine: list[Project], theirs: list[Project], differing_ids: set[str], agreed: dict[Project, str]
) -> dict[str, str]:
    """Map their old names to agreed ones. `differing_ids` are those of their project records that differ from ours."""
    new_names = {}
    for name in {name for project in (*agreed, *mine, *theirs) for name in project.names}:
        owners = projects.called(theirs, name) or projects.called(mine, name)
        if len(owners) > 1:
            owners = [
                project for project in owners if project.name == name and not differing_ids.isdisjoint(project.records)
            ]
        # Records that could be either project's stay as they are, until the machine that wrote them moves them.
        if len(owners) == 1 and (new := _agreed_name(agreed, owners[0])) != name:
            new_names[name] = new
    return new_names


def _with_incoming_moved(store: Store, ours: Snapshot, theirs: Snapshot, new_names: dict[str, str]) -> Snapshot:
    """Move their records to the new names. Lines that we hold too move with ours, so shared chunks are not read."""
    if not new_names:
        return theirs
    changes = moved(partial(_lines_in_other_chunks, theirs, ours), new_names)
    for kind in KINDS:
        held = store.graph.lines(kind, changes[kind])
        present = theirs.find(kind, [id for id, change in changes[kind].items() if not change.old])
        kept = (item for item in changes[kind].items() if item[0] not in present)
        changes[kind] = {id: change for id, change in kept if not change.old or change.old != held.get(id)}
    return patch.apply(theirs, changes)


def _lines_in_other_chunks(snapshot: Snapshot, other: Snapshot, kind: Kind) -> Iterator[bytes]:
    shared = {chunk.digest for chunk in other.tree[kind]}
    for _, data in snapshot.read(kind, [chunk for chunk in snapshot.tree[kind] if chunk.digest not in shared]):
        yield from chunks.split(data)


def _absorbed_here(store: Store, mine: list[Project], new_names: dict[str, str]) -> set[str]:
    """The names here whose records would join those of another project here."""
    sources = defaultdict(list)
    for old, new in sorted(new_names.items()):
        sources[new].append(old)
    stays = {project.name for project in mine} | {new for new in sources if names.has_records(store, new)}
    return {old for new, olds in sources.items() for old in olds if len(olds) > 1 or new in stays - new_names.keys()}


def _own_moves(store: Store, theirs: Snapshot, new_names: dict[str, str], absorbed: set[str]) -> Changes:
    """Return the moves of our own records.

    Only a side that had some of a project's records may merge it into another. Otherwise a file could get the project
    sent wherever the other one goes.
    """
    changes = no_changes()
    for old, new in new_names.items():
        moves, is_shared = moved(store.graph.all_lines, {old: new}), False
        needs_proof = old in absorbed and names.has_records(store, old)
        for kind in TEXT_FIELD:
            for id, line in theirs.find(kind, moves[kind]).items():
                own = moves[kind][id].old or b""
                is_shared |= line != own
                if lines.supersedes(line, own):  # their version says where the record is now
                    del moves[kind][id]
        if needs_proof and not is_shared:
            raise WaggleError(
                f"what arrives would merge the project {old!r} into {new!r}, but holds none of its records",
                "if they are one project, join them here with `waggle project merge`, and try again",
            )
        for kind in KINDS:
            changes[kind] |= moves[kind]
    return changes


def _is_settled(joined: dict[str, bytes], project: Project, name: str) -> bool:
    """Whether every version of its records has the name. Views and `undo` read a record by one version alone."""
    return all(fields.get("name") == name for id in project.records for fields in lines.parts(joined[id]).all_fields)


def _settled_records(held: dict[str, bytes], joined: dict[str, bytes], project: Project) -> dict[str, Change]:
    """Every machine that sees the same records writes the same version."""
    records = [lines.decode(joined[id]) for id in project.records]
    heads = sorted(id for record in records for id in record.heads)
    time = max(version.stamp.at for record in records for version in record.versions)
    stamp = Stamp(time, canonical.fingerprint("name", heads, project.fields()), "")
    written = rewritten_records(lambda _kind, _ids: joined, project, stamp)[REPOS]
    return {id: Change(held.get(id), change.new) for id, change in written.items()}
