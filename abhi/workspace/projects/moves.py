"""Moving records from one project's name to another.

A move is a new version that changes only the project. Its id follows from the version that it replaces, and it keeps
that version's author and time. So machines that make the same move agree, and `blame` and recency stay as they were.
"""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta

from abhi import canonical
from abhi.model import edits, quote_versions, stand_in
from abhi.model import line as lines
from abhi.model.kinds import NO_PROJECT_REPO, REPOS, TEXT_FIELD, WINDOW_EDGES, WINDOWS, Fields, Kind
from abhi.model.projects import Project
from abhi.model.record import Cell, Record, Stamp, Values, Version, tombstone
from abhi.model.visible import visible_records
from abhi.snapshot.changes import Change, Changes, no_changes
from abhi.workspace.derived_records import undo_stamp
from abhi.workspace.draft import repo_id

FindLines = Callable[[Kind, Iterable[str]], dict[str, bytes]]
AllLines = Callable[[Kind], Iterable[bytes]]

_PROJECT, _WINDOW, _STANDS_FOR = ("project",), ("context_window_id",), (stand_in.FIELD,)
_CREATED = "2000-01-01T00:00:00+00:00"  # of every project record, so that machines write the same line
_NO_PROJECT = canonical.encode("")


def moved(all_lines: AllLines, new_names: Mapping[str, str]) -> Changes:
    """The changes that move these projects' nodes and turns, deleted ones too, and their context windows."""
    changes, needles = no_changes(), [b'"project":' + canonical.encode(name) for name in new_names]
    for kind in TEXT_FIELD:
        for line in all_lines(kind):
            if any(needle in line for needle in needles) and (new := moved_line(line, new_names)) != line:
                changes[kind][lines.key(line).id] = Change(line, new)
    for kind in (REPOS, WINDOWS, WINDOW_EDGES):
        changes[kind] = _moved_groups(kind, {lines.key(line).id: line for line in all_lines(kind)}, new_names)
    return changes


def moved_line(line: bytes, new_names: Mapping[str, str]) -> bytes:
    """Return the line with its project renamed. Each version moves separately, so a conflict keeps its sides."""
    record = lines.decode(line)
    versions = sorted(_moved_version(version, new_names) for version in record.versions)
    return lines.encode(Record(record.id, record.created, tuple(versions)))


def deletions_over_moves(merged: Changes) -> Changes:
    """Resolve as deleted each record that one machine deleted while another only moved it."""
    result = dict(merged)
    for kind in TEXT_FIELD.keys() & merged.keys():
        settled = {
            id: Change(old, _deletion_over_move(new))
            for id, (old, new) in merged[kind].items()
            if new and lines.TOMBSTONE in new and lines.SEVERAL_VERSIONS in new
        }
        if settled:
            result[kind] = {id: change for id, change in (merged[kind] | settled).items() if change.old != change.new}
    return result


def _deletion_over_move(line: bytes) -> bytes:
    record = lines.decode(line)
    deletions = [version for version in record.versions if version.deleted]
    seen = {id for version in deletions for id in version.replaces}
    live = map(quote_versions.bare, record.live)  # quotes that the deleter never got are no edit either
    if not (deletions and record.live) or not all(
        version.stamp.id in seen or _is_only_a_move(version, deletions[-1], seen) for version in live
    ):
        return line
    stamp = deletions[-1].stamp
    stamp = Stamp(stamp.at, canonical.fingerprint("deletion over move", sorted(record.heads)), stamp.by)
    return lines.encode(tombstone(record, stamp))


def rewritten_records(find: FindLines, project: Project, stamp: Stamp) -> Changes:
    """The changes after which each of a project's records says what `project` does. One is made if it has none."""
    ids, fields = project.records or (min(project.ids),), project.fields()
    held, changes = find(REPOS, ids), no_changes()
    for id in ids:
        old = held.get(id)
        if old is None:
            changes[REPOS][id] = Change(None, lines.fresh(_CREATED, id, fields))
        elif lines.parts(old).others or [record.fields for record in visible_records(REPOS, old)] != [fields]:
            changes[REPOS][id] = Change(old, lines.encode(edits.rewrite(REPOS, lines.decode(old), fields, stamp)))
    return changes


def _moved_version(version: Version, new_names: Mapping[str, str]) -> Version:
    cells = dict(version.cells)
    old = canonical.decode(cells[_PROJECT].value if _PROJECT in cells else _NO_PROJECT)
    if old not in new_names:
        return version
    stamp = _stamp_of_move(version.stamp, new_names[old])
    written: Values = {_PROJECT: canonical.encode(new_names[old])}
    if _WINDOW in cells:
        written[_WINDOW] = canonical.encode(_moved_id(canonical.decode(cells[_WINDOW].value), new_names))
    for name, cell in cells.items():  # a tombstone writes all its cells, and an untouched stand-in its mark
        if version.deleted or (name == _STANDS_FOR and cell.writer == version.stamp):
            written.setdefault(name, cell.value)
    cells |= {name: Cell(stamp, value) for name, value in written.items()}
    replaces = tuple(sorted({*version.replaces, version.stamp.id}))
    successor = Version(stamp, replaces, tuple(sorted(cells.items())), version.deleted)
    return quote_versions.split(successor) if quote_versions.is_quote_version(version) else successor


def _stamp_of_move(stamp: Stamp, name: str) -> Stamp:
    if stamp == undo_stamp(stamp.by, stamp.at):  # an import must still see that only an undo deleted the record
        later = datetime.fromisoformat(stamp.at) + timedelta(microseconds=1)
        return undo_stamp(stamp.by, later.isoformat(timespec="microseconds"))
    return Stamp(stamp.at, _id_of_move(stamp.id, name), stamp.by)


def _id_of_move(version_id: str, name: str) -> str:
    return canonical.fingerprint("move", version_id, name)


def _is_only_a_move(version: Version, deletion: Version, seen: set[str]) -> bool:
    """Whether the version is a move or the undo of one, and the `seen` versions wrote all else that it holds."""
    cells, deleted_from = dict(version.cells), dict(deletion.cells).get(_PROJECT)
    project = cells.get(_PROJECT)
    if project is None or project.writer != version.stamp:
        return False
    moves = (_id_of_move(id, canonical.decode(project.value)) for id in version.replaces)
    if not ((deleted_from and deleted_from.value == project.value) or version.stamp.id in moves):
        return False
    return all(name in (_PROJECT, _WINDOW, _STANDS_FOR) or cell.writer.id in seen for name, cell in cells.items())


def _moved_id(id: object, new_names: Mapping[str, str]) -> object:
    """Rename the project in the id of a context window or repo, which starts with its name."""
    for old, new in new_names.items():
        if isinstance(id, str) and f"{id}:".startswith(f"{repo_id(old)}:") and old:
            return repo_id(new) + id.removeprefix(repo_id(old))
    return id


def _moved_groups(kind: Kind, held: dict[str, bytes], new_names: Mapping[str, str]) -> dict[str, Change]:
    """Move windows, their edges or repos. One whose id changes is deleted, and created again under its new id."""
    new_names = {old: new for old, new in new_names.items() if old != NO_PROJECT_REPO}  # it shares them with ""
    changes = {}
    for id, line in held.items():
        for visible in visible_records(kind, line):
            new_id, record = str(_moved_id(id, new_names)), lines.decode(line)
            fields: Fields = {
                name: _moved_id(value, new_names) if name.endswith("_id") and name != "session_id" else value
                for name, value in visible.fields.items()
            }
            if kind == REPOS and new_id != id:
                fields["name"] = new_names.get(fields.get("name", ""), fields.get("name", ""))
            stamp = Stamp("", canonical.fingerprint("move", sorted(record.heads), new_id, fields), "")
            if new_id == id and fields != visible.fields:
                changes[id] = Change(line, lines.encode(edits.rewrite(kind, record, fields, stamp)))
            elif new_id != id:
                changes[id] = Change(line, lines.encode(tombstone(record, stamp)))
                if new_id not in held:
                    changes[new_id] = Change(None, lines.fresh(record.created, new_id, fields))
                elif not visible_records(kind, held[new_id]):
                    revived = edits.rewrite(kind, lines.decode(held[new_id]), fields, stamp)
                    changes[new_id] = Change(held[new_id], lines.encode(revived))
    return changes
