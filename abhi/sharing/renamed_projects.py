"""Applying a project's rename to the records in a file or remote that this machine would not send again."""

from abhi import canonical
from abhi.model import projects
from abhi.model.kinds import REPOS, TEXT_FIELD
from abhi.snapshot import patch
from abhi.snapshot.changes import Change
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.views import view_rule
from abhi.workspace.projects import names
from abhi.workspace.projects.moves import moved


def with_current_names(held: Snapshot, memory: Snapshot) -> Snapshot:
    """What a file holds, with the records of each project that `memory` has renamed under its new name."""
    ours = [project for project in names.projects_of(memory) if project.former_names]
    theirs, new_names = names.projects_of(held) if ours else [], {}
    for project in ours:
        for name in project.former_names:
            owners = projects.called(theirs, name) or projects.called(ours, name)
            if len(owners) == 1 and not owners[0].ids.isdisjoint(project.ids):
                new_names[name] = project.name
    return patch.apply(held, moved(held.lines, new_names)) if new_names else held


def with_rename_records(share: Snapshot, view: View, memory: Snapshot, remote: Snapshot) -> Snapshot:
    """Add to the share the record of each renamed project that the remote still holds under an earlier name."""
    records = names.records_of(memory)
    renamed = [project for project in projects.read(records) if project.names != {project.name}]
    known = names.records_of(remote) | names.records_of(share) if renamed else {}
    added: dict[str, Change] = {}
    for project in renamed:
        unsent = [id for id in project.records if known.get(id) != records[id]]
        if unsent and view_rule.holds_project(view, project.name):
            needles = [b'"project":' + canonical.encode(name) for name in project.names - {project.name}]
            if any(line for kind in TEXT_FIELD for line in remote.lines_with(kind, needles)):
                added |= {id: Change(None, records[id]) for id in unsent}
    return patch.apply(share, {REPOS: added})
