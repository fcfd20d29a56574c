"""Which turns a node came from. Private marks, ignore rules and purges all follow this one rule."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec import Struct

from abhi import times
from abhi.errors import WaggleError
from abhi.model.kinds import Fields
from abhi.model.review import WORK
from abhi.model.visible import VisibleRecord

WORK_NOTE = f'"node_type":"{WORK}"'.encode()  # in the line of every note of work, and in few others
_WORD = re.compile(r"\w+")
_SENTENCE_WORDS = 3
_SENTENCE_CHARACTERS = 5  # in a script without spaces
_JUST_SAID = timedelta(hours=1)


class Origin(Struct, frozen=True):
    """The turns that a node cites, and the text that it took from conversations."""

    turn_ids: frozenset[str]
    quotes: frozenset[tuple[str, str]]  # a session, and words that the node took from it


def origin_of(node: Fields) -> Origin:
    """Return a node's origin: the turns it cites, and the text that marks other turns as its sources.

    A note of work quotes only fragments, so only its cited turns count.
    """
    evidence = node.get("evidence_records", ())
    turn_ids = frozenset(str(one["turn_id"]) for one in evidence if one.get("turn_id"))
    if node.get("node_type") == WORK and turn_ids:
        return Origin(turn_ids, frozenset())
    quotes = {(str(one.get("session_id") or ""), str(one.get("source_text") or "")) for one in evidence}
    if node.get("session_id") or evidence:
        quotes.add((node.get("session_id", ""), node.get("content", "")))
    return Origin(turn_ids, frozenset(quote for quote in quotes if quote[1].strip()))


def summarised_turns(node: Fields) -> frozenset[str]:
    """The ids of the turns that a note of work was built from. Other nodes have none."""
    return origin_of(node).turn_ids if node.get("node_type") == WORK else frozenset()


class SourceTurns:
    """The source turns of a set of nodes. `include` tests whether a turn is one."""

    def __init__(self, nodes: Iterable[VisibleRecord]) -> None:
        self.turn_ids: set[str] = set()
        self.quotes: dict[str, set[str]] = {}  # by session
        for origin in (origin_of(node.fields) for node in nodes):
            self.turn_ids |= origin.turn_ids
            for session, words in origin.quotes:
                self.quotes.setdefault(session, set()).add(words)

    def include(self, turn: VisibleRecord) -> bool:
        quotes = self.quotes.get(turn.fields.get("session_id", ""), ())
        return turn.record in self.turn_ids or any(words in turn.text for words in quotes)


class Repeats:
    """The turns, in any conversation, that repeat the text of one of some nodes, ignoring case and punctuation.

    A node that is shorter than a sentence counts only in turns from the hour before or after it was made.
    """

    def __init__(self, nodes: Iterable[VisibleRecord]) -> None:
        self._statements = [
            (max(words, key=len), words, node.created)
            for node in nodes
            if node.fields.get("node_type") != WORK
            for text in {
                node.text,
                *node.fields.get("aliases", ()),
                *(words for _, words in origin_of(node.fields).quotes),
            }
            if (words := _WORD.findall(text.casefold()))
        ]

    def may_include(self, text: str) -> bool:
        """Fast path for `include`: False only if it would say False. `text` may be a turn's whole line."""
        folded = text.casefold()
        return any(longest in folded for longest, _, _ in self._statements)

    def include(self, turn: VisibleRecord) -> bool:
        folded = turn.text.casefold()
        possible = [(words, created) for longest, words, created in self._statements if longest in folded]
        said = f" {' '.join(_WORD.findall(folded))} " if possible else ""
        for words, created in possible:
            statement = " ".join(words)
            if len(words) >= _SENTENCE_WORDS or _is_unspaced_sentence(statement):
                if statement in said:
                    return True
            elif f" {statement} " in said and are_close(created, turn.created):
                return True
        return False


def _is_unspaced_sentence(text: str) -> bool:
    return sum(character >= "\N{THAI CHARACTER KO KAI}" for character in text) >= _SENTENCE_CHARACTERS


def are_close(one: str, other: str) -> bool:
    """Whether two times are within an hour of each other."""
    try:
        return abs(datetime.fromisoformat(times.parse(one)) - datetime.fromisoformat(times.parse(other))) <= _JUST_SAID
    except WaggleError:  # a pulled record's time may be any text
        return False
