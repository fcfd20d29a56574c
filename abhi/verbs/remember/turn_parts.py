"""Converting imported turns to the turns that are stored. Hooks and imports share this, so their records are equal."""

from collections.abc import Iterator
from functools import lru_cache

from abhi import times
from abhi.interop.readers.records import ImportedTurn, derived_id
from abhi.verbs.remember.store_turns import LONGEST_TURN, NewTurn, masked


class TurnParts:
    """Converts turns, which must come in order: one without a time takes that of the turn before it."""

    def __init__(self) -> None:
        self._last_time: tuple[str, str] = ("", "")  # a conversation, and the time of its last turn
        self._masked = lru_cache(maxsize=64)(masked)  # every turn of a conversation has the same title

    def of(self, turn: ImportedTurn) -> Iterator[NewTurn]:
        """The turn, in several parts if it is too long for one record."""
        session, time = self._last_time
        time = turn.observed_at or (time if session == turn.session_id else "") or times.now()
        self._last_time = turn.session_id, time
        metadata = {name: self._masked(value) for name, value in turn.metadata.items()}
        # A conversation can be renamed between exports. Tags merge, where two values of one field would conflict.
        tags = (f"title:{metadata.pop('title')}",) if "title" in metadata else ()
        text = turn.transcript_text
        if len(text) > LONGEST_TURN:
            text = masked(text)  # before a cut can divide a secret
        for start in range(0, len(text) or 1, LONGEST_TURN):
            yield NewTurn(
                id=derived_id(turn.id, str(start)) if start else turn.id,
                role=turn.role,
                text=text[start : start + LONGEST_TURN],
                observed_at=time,
                project=turn.project,
                agent_id=turn.agent_id,
                session_id=turn.session_id,
                turn_index=turn.turn_index,
                metadata=metadata,
                tags=tags,
            )
