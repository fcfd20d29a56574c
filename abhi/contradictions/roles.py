"""The part that each word plays: in "[the web queue] holds {1,000} jobs", subject, attribute and value."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from abhi.contradictions import lexicon
from abhi.contradictions.network import Network
from abhi.contradictions.quantities import CALENDAR
from abhi.contradictions.statement import ParsedStatement, Word
from abhi.recall.embedding import Vectors

SUBJECT, ATTRIBUTE, VALUE = range(3)
_CONTEXT = 48  # dimensions kept of each neighbouring word's vector


class Reading(NamedTuple):
    """A statement with its vectors. `words`, `vectors` and `roles` have one row for each content word."""

    statement: ParsedStatement
    meaning: Vectors  # of the whole text
    words: list[Word]
    vectors: Vectors
    roles: Vectors  # the probability of each role


def read(
    statement: ParsedStatement, meaning: Vectors, vectors: Mapping[str, Vectors], tagger: Network, basis: Vectors
) -> Reading:
    """Find the role of each content word. `vectors` holds one for the `lookup_key` of every word."""
    words = [statement.words[place] for place in statement.content]
    roles = tagger.probabilities(role_features(statement, vectors, basis))
    return Reading(statement, meaning, words, np.array([vectors[lookup_key(word)] for word in words]), roles)


def lookup_key(word: Word) -> str:
    """The text whose vector stands for a word. All quantities of a kind share one."""
    return word.quantity.kind if word.quantity else word.lower


def role_features(statement: ParsedStatement, vectors: Mapping[str, Vectors], basis: Vectors) -> Vectors:
    """A row for each content word: its vector, its neighbours' and its place. `basis` shortens the vectors."""
    words, content = statement.words, statement.content
    reduced = np.array([vectors[lookup_key(word)] for word in words]) @ basis
    padded = np.pad(reduced[:, :_CONTEXT], ((2, 2), (0, 0)))
    places = np.array(content)
    grammar = [_grammar(statement, place, rank) for rank, place in enumerate(content)]
    around = [padded[places + 2 + offset] for offset in (-2, -1, 1, 2)]
    return np.hstack([reduced[places], *around, np.array(grammar, dtype=np.float32)], dtype=np.float32)


def _grammar(statement: ParsedStatement, place: int, rank: int) -> list[float]:
    words, count = statement.words, len(statement.content)
    word, before, after = words[place], words[:place], words[place + 1 :]
    return [
        rank / count,
        rank == 0,
        rank == 1,
        rank == count - 1,
        rank == count - 2,
        min(count, 10) / 5,
        place == 0,
        word.is_name,
        word.is_former,
        word.is_possessed,
        bool(after) and after[0].lower == "s",
        word.text[0].isupper(),
        word.lower in lexicon.SCALES,
        word.lower.endswith("s"),
        word.lower.endswith(("ed", "ing")),
        bool(word.quantity),
        bool(word.quantity and word.quantity.kind in CALENDAR),
        bool(word.preposition),
        word.preposition in ("for", "of"),
        word.preposition in ("in", "on", "at"),
        word.preposition in ("with", "by", "to"),
        words[0].lower in ("we", "i"),
        words[0].lower in ("the", "our", "my"),
        words[0].is_content,
        statement.denies,
        all(one.is_content for one in before[1:]),
        *(
            any(map(test, side))
            for side in (before, after)
            for test in (
                lambda one: one.lower in lexicon.COPULAS or one.lower == ":",
                lambda one: one.lower in lexicon.MODALS or one.lower in ("has", "have", "do", "does"),
                lambda one: one.lower in lexicon.PREPOSITIONS,
                lambda one: one.lower in ("for", "of"),
                lambda one: one.quantity,
                lambda one: one.is_name,
                lambda one: one.lower == ",",
            )
        ),
    ]
