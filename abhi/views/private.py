"""What the working graph marks private, and the traces of it that other records may hold."""

from msgspec import Struct

from abhi.model import line as lines
from abhi.model.kinds import NODES, TEXT_FIELD, TURNS
from abhi.snapshot.changes import Changes


class Private(Struct, frozen=True):
    """What an export must hide: the private records, and the labels and conversations that could reveal them."""

    ids: frozenset[str] = frozenset()  # these stay out of commits from before they were private, too
    labels: frozenset[str] = frozenset()
    muted_sessions: frozenset[str] = frozenset()  # the conversations that have a private turn
    in_conversations: bool = False  # if so, a context window may exist for their sake alone
    ignored_turns: frozenset[str] = frozenset()  # that an ignored node came from


def private_in(withheld: Changes) -> Private:
    """Build a `Private` from the changes that remove the private records."""
    fields = {kind: [lines.parts(old).fields for old, _ in withheld[kind].values() if old] for kind in TEXT_FIELD}
    sessions = {kind: frozenset(one.get("session_id", "") for one in fields[kind]) for kind in TEXT_FIELD}
    return Private(
        ids=frozenset(id for kind in TEXT_FIELD for id in withheld[kind]),
        labels=frozenset(node.get("label", "") for node in fields[NODES]),
        muted_sessions=sessions[TURNS],
        in_conversations=bool(sessions[TURNS] or sessions[NODES] - {""}),
    )
