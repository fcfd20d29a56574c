"""When the user goes back in a conversation, the abandoned turns stay, and what was learnt from them ends."""

from abhi import canonical
from abhi.model import edits, review
from abhi.model import line as lines
from abhi.model import turn_metadata as keys
from abhi.model.kinds import NODES, Fields
from abhi.model.record import Stamp
from abhi.model.visible import VisibleRecord
from abhi.recall.index import Scope
from abhi.verbs.remember.store_statements import cited_turns
from abhi.workspace.draft import Draft


def abandon(draft: Draft, prompt: VisibleRecord, start: int) -> None:
    """Mark the turns from the index `start` up to `prompt`, and end their statements that nobody has reviewed."""
    listing, session_id = draft.store.listing, prompt.fields.get("session_id", "")
    later = listing.turns_from(prompt.fields.get("project", ""), session_id, start)
    turns = [turn for turn in later if keys.index(turn) < keys.index(prompt) and not keys.read(turn, keys.REWOUND)]
    for turn in turns:
        _change(draft, turn, {"metadata": turn.row()["metadata"] | {keys.REWOUND: "true"}}, prompt.created)
    ids = {turn.id for turn in turns}
    for node in draft.graph.visible(NODES, listing.node_ids(Scope(session_id=session_id))).values():
        is_statement = node.fields.get("node_type") != review.WORK
        if is_statement and cited_turns(node) & ids and not review.is_reviewed(node.fields):
            _change(draft, node, {"valid_to": prompt.created}, prompt.created)


def _change(draft: Draft, visible: VisibleRecord, changed: Fields, time: str) -> None:
    """Edit a record so that every machine which sees the same rewind writes the same version."""
    if not visible.conflict:
        record = lines.decode(draft.graph.lines(visible.kind, [visible.id])[visible.id])
        stamp = Stamp(time, canonical.fingerprint("rewind", visible.id, sorted(record.heads)), "")
        draft.put(
            visible.kind, visible.id, lines.encode(edits.rewrite(visible.kind, record, visible.fields | changed, stamp))
        )
