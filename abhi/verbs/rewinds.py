"""When the user goes back in a conversation, the abandoned turns stay, and what was learnt from them ends."""

from abhi import canonical
from abhi.model import edits, review
from abhi.model import line as lines
from abhi.model import turn_metadata as keys
from abhi.model.face import Face
from abhi.model.kinds import NODES, Fields
from abhi.model.record import Stamp
from abhi.recall.index import Scope
from abhi.verbs.draft import Draft
from abhi.verbs.learning import cited_turns


def abandon(draft: Draft, prompt: Face, start: int) -> None:
    """Mark the turns from the index `start` up to `prompt`, and end their statements that nobody has reviewed."""
    listing, session_id = draft.store.listing, prompt.fields.get("session_id", "")
    later = listing.turns_from(prompt.fields.get("project", ""), session_id, start)
    turns = [turn for turn in later if keys.index(turn) < keys.index(prompt) and not keys.read(turn, keys.REWOUND)]
    for turn in turns:
        _change(draft, turn, {"metadata": turn.row()["metadata"] | {keys.REWOUND: "true"}}, prompt.created)
    ids = {turn.id for turn in turns}
    for node in draft.graph.faces(NODES, listing.node_ids(Scope(session_id=session_id))).values():
        is_statement = node.fields.get("node_type") != review.WORK
        if is_statement and cited_turns(node) & ids and not review.is_reviewed(node.fields):
            _change(draft, node, {"valid_to": prompt.created}, prompt.created)


def _change(draft: Draft, face: Face, changed: Fields, time: str) -> None:
    """Edit a record so that every machine which sees the same rewind writes the same version."""
    if not face.conflict:
        record = lines.decode(draft.graph.lines(face.kind, [face.id])[face.id])
        stamp = Stamp(time, canonical.fingerprint("rewind", face.id, sorted(record.heads)), "")
        draft.put(face.kind, face.id, lines.encode(edits.rewrite(face.kind, record, face.fields | changed, stamp)))
