"""The working graph as one side of a pull with `--base`.

A working graph deletes by tombstone, so a record that it lacks was normally never there. The exception is a record that
a file, pulled without a base, should have held: its absence counts as that file's deletion.
"""

from collections import Counter

import msgspec

from abhi.file.source import Source
from abhi.merge.coverage import Coverage, coverage_of
from abhi.merge.snapshots import Base
from abhi.model import line as lines
from abhi.model.kinds import TEXT_FIELD, Kind
from abhi.model.visible import visible_records
from abhi.snapshot import changes
from abhi.snapshot.changes import Changes
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.snapshot.validate import require_valid
from abhi.store.protocol import Store
from abhi.store.setting_keys import PULLED_SCOPES


def note_pulled(store: Store, source: Source) -> None:
    """Record the scope of a complete file that was pulled."""
    scope = msgspec.json.encode((source.view, source.weak_edges_below)).decode()
    if source.complete and not source.is_local and PULLED_SCOPES.get(store, scope) is None:
        with store.writing():
            PULLED_SCOPES.set(store, scope, "")


def relate(store: Store, ancestor: Source, theirs: Source, ours: Snapshot) -> Base:
    """Return the `Base` of a merge: how the working graph and `theirs` each differ from the ancestor."""
    base = ancestor.snapshot()
    to_ours = changes.between(base, ours)
    noted = (msgspec.json.decode(name, type=tuple[View, float]) for name in PULLED_SCOPES.all(store))
    pulled = [Coverage(view, weak_edges_below=weak) for view, weak in noted]
    strangers = _projects_never_held(ancestor, base, to_ours)

    def spares(kind: Kind, line: bytes) -> bool:
        project = lines.parts(line).fields.get("project", "")
        return project in strangers or not any(scope.covers(kind, line) for scope in pulled)

    return Base(
        to_ours, changes.between(base, theirs.snapshot()), Coverage(spares=spares, groups=False), coverage_of(theirs)
    )


def _projects_never_held(ancestor: Source, base: Snapshot, to_ours: Changes) -> set[str]:
    absent = Counter(
        record.fields.get("project", "")
        for kind in TEXT_FIELD
        for old, new in to_ours[kind].values()
        if new is None
        for record in visible_records(kind, old)
        if record.kind == kind
    )
    totals = (ancestor.summary or require_valid(base).summary).projects if absent else {}
    return {project for project, count in absent.items() if count >= totals.get(project, 0)}
