"""checkpoint: one conversation's view, for a handoff."""

from msgspec.structs import replace

from abhi.errors import NotFoundError
from abhi.history import commits
from abhi.model import shapes
from abhi.model.kinds import TEXT_FIELD
from abhi.snapshot.snapshot import Snapshot
from abhi.verbs.commits import Committed, commit
from abhi.verbs.export import Export
from abhi.verbs.workspace import Workspace


def checkpoint(workspace: Workspace, export: Export) -> Committed:
    """Commit, and write the export's view. If it has none, write the conversation that was active last."""
    if not (export.project or export.session_id or export.agent_id or export.since or export.everything):
        export = replace(export, session_id=_last_session(commits.working(workspace.store)))
    return commit(workspace, "Checkpoint", output=export)


def _last_session(snapshot: Snapshot) -> str:
    newest = []
    for kind in TEXT_FIELD:
        for _, data in snapshot.read(kind, reversed(snapshot.tree[kind])):
            records = (one for one in shapes.decode(kind, data, snapshot.name) if not (one.head and one.head.deleted))
            if found := [
                (one.created, one.fields.session_id)
                for one in records
                if one.fields.session_id and not one.fields.private
            ]:
                newest.append(max(found))
                break
    if not newest:
        raise NotFoundError("memory holds no conversation to hand off", "choose a view, as with --project")
    return str(max(newest)[1])
