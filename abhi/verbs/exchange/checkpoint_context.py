"""checkpoint-context: write one conversation to a file, to hand it to another assistant."""

from msgspec.structs import replace

from abhi.errors import NotFoundError
from abhi.history import commits
from abhi.model import schema
from abhi.model.kinds import TEXT_FIELD, Kind
from abhi.sharing.options import Export
from abhi.snapshot.snapshot import Snapshot
from abhi.verbs.exchange.commit import Committed, commit
from abhi.workspace.workspace import Workspace


def checkpoint(workspace: Workspace, export: Export) -> Committed:
    """Commit, and write the export's view. If it has none, write the conversation that was active last."""
    if not (export.project or export.session_id or export.agent_id or export.since or export.everything):
        export = replace(export, session_id=_last_session(commits.working(workspace.store)))
    return commit(workspace, "Checkpoint", output=export)


def _last_session(snapshot: Snapshot) -> str:
    newest = [found for kind in TEXT_FIELD if (found := _newest_with_a_session(snapshot, kind))]
    if not newest:
        raise NotFoundError("memory holds no conversation to hand off", "choose a view, as with --project")
    return max(newest)[1]


def _newest_with_a_session(snapshot: Snapshot, kind: Kind) -> tuple[str, str] | None:
    """The creation time and session of the newest record that could be handed off."""
    for _, data in snapshot.read(kind, reversed(snapshot.tree[kind])):
        for record in reversed(schema.decode(kind, data, snapshot.name)):
            if record.fields.session_id and not (record.fields.private or (record.head and record.head.deleted)):
                return record.created, record.fields.session_id
    return None
