"""The judge of a pair of statements.

It finds the subject, the attribute and the value of each statement, aligns their words, and gives the features of
that alignment to a small classifier. `training/train_contradictions.py` makes the weights.
"""

import functools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from abhi.contradictions import lexicon, roles
from abhi.contradictions.alignment import Alignment
from abhi.contradictions.neighbours import NEAR
from abhi.contradictions.network import Network
from abhi.contradictions.reasons import disagreement
from abhi.contradictions.roles import Reading
from abhi.contradictions.statement import Statement, closest_sentences, statements
from abhi.recall.embedding import Embedder, Vectors

Verdict = Literal["clash", "replaces", "doubtful", "same", "compatible"]

WEIGHTS = Path(__file__).with_name("weights.npz")
COMPATIBLE, CLASH, SAME = range(3)  # the classifier's outputs
_MOST_CONTENT_WORDS = 14  # the classifier has seen no longer statement, so of one it is at most doubtful
_CACHED_WORDS = 20_000
_NOT_PLAIN = (lexicon.HEDGE, lexicon.TASK, re.compile(r"\w\(|\w/[\w.-]+/\w"))  # the last: a call, or a long path


class Judgement(NamedTuple):
    verdict: Verdict  # "replaces" is a clash in which the second statement announces a change
    reason: str = ""
    is_certain: bool = False  # enough to let the second statement hide the first

    @property
    def is_conflict(self) -> bool:
        return self.verdict in ("clash", "replaces")


class Weights(NamedTuple):
    basis: Vectors
    tagger: Network
    classifier: Network
    thresholds: Vectors  # the probabilities from which a clash is doubtful, clear, very clear and certain


@functools.cache
def load_weights() -> Weights:
    with np.load(WEIGHTS) as arrays:
        networks = (Network.load(arrays, name) for name in ("tagger", "classifier"))
        return Weights(arrays["basis"].astype(np.float32), next(networks), next(networks), arrays["thresholds"])


def pair_features(first: Reading, second: Reading) -> Vectors:
    return np.array(Alignment(first, second).features(), dtype=np.float32)


def in_fixed_order(first: Reading, second: Reading) -> list[Reading]:
    """Two machines may meet a pair in different orders, and must give it one verdict."""
    return sorted((first, second), key=lambda one: (one.statement.denies, one.statement.changes, one.statement.text))


class Judge:
    """`embedder` must be the default model, which the weights were trained with."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder, self._weights = embedder, load_weights()
        self._words: dict[str, Vectors] = {}

    def judge(self, first: str, second: str) -> Judgement:
        """Whether `second`, the later statement, can hold together with `first`."""
        return self.judge_all([(first, second)])[0]

    def judge_all(
        self, pairs: Sequence[tuple[str, str]], meanings: Mapping[str, Vectors] | None = None
    ) -> list[Judgement]:
        """`meanings` holds the vector of every text, if the caller has them."""
        if meanings is None:
            texts = sorted({text for pair in pairs for text in pair})
            meanings = dict(zip(texts, self._embedder.embed(texts), strict=True))
        sentences = [
            closest_sentences(*pair) if meanings[pair[0]] @ meanings[pair[1]] >= NEAR else None for pair in pairs
        ]
        self._embed_words([statement for pair in sentences for statement in pair or ()])
        return [
            self._decide(self._read(found[0], meanings[first]), self._read(found[1], meanings[second]), first)
            if found
            else Judgement("compatible")
            for (first, second), found in zip(pairs, sentences, strict=True)
        ]

    def _embed_words(self, parsed: list[Statement]) -> None:
        if len(self._words) > _CACHED_WORDS:
            self._words.clear()
        missing = sorted({roles.lookup_key(word) for one in parsed for word in one.words} - self._words.keys())
        self._words.update(zip(missing, self._embedder.embed(missing), strict=True))

    def _read(self, statement: Statement, meaning: Vectors) -> Reading:
        return roles.read(statement, meaning, self._words, self._weights.tagger, self._weights.basis)

    def _decide(self, first: Reading, second: Reading, first_text: str) -> Judgement:
        chances = self._weights.classifier.probabilities(pair_features(*in_fixed_order(first, second))[None])[0]
        doubtful, clear, very_clear, certain = chances[CLASH] >= self._weights.thresholds
        if first.statement.lower == second.statement.lower or (chances[SAME] > 0.5 and not clear):
            return Judgement("same")
        if not (clear or (doubtful and not _adds_a_value(first.statement, second.statement))):
            return Judgement("compatible")
        reason = disagreement(first.statement, second.statement)
        if not (clear and _is_plain(first) and _is_plain(second)):
            return Judgement("doubtful", reason)
        verdict: Verdict = "replaces" if second.statement.changes or second.statement.removes else "clash"
        is_certain = bool(certain or (very_clear and second.statement.changes))
        # A text of several sentences says more than one of them can replace.
        return Judgement(verdict, reason, is_certain and len(statements(first_text)) == 1)


def _adds_a_value(first: Statement, second: Statement) -> bool:
    """Whether both affirm a relation that holds of several values, such as "supports", and neither gives a number."""
    relations = [set(lexicon.MANY_VALUES.findall(one.lower)) for one in (first, second)]
    return bool(relations[0] & relations[1]) and not any(
        one.denies or one.changes or lexicon.EXCLUSION.search(one.lower) or any(word.quantity for word in one.words)
        for one in (first, second)
    )


def _is_plain(reading: Reading) -> bool:
    """Whether a statement is short, and no guess, condition, task or line of code or output."""
    text = reading.statement.lower
    return len(reading.words) <= _MOST_CONTENT_WORDS and not any(cue.search(text) for cue in _NOT_PLAIN)
