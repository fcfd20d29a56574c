"""The judge of a pair of statements.

The first stage finds the subject, the attribute and the value of each statement, aligns their words, and gives the
features of that alignment to a small classifier. `training/train_contradictions.py` makes its weights. The few pairs
that it cannot rule out go to the cross-encoder. The two make different mistakes, so the verdict rests on both. If the
cross-encoder is not downloaded, the first stage decides alone.
"""

import functools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from abhi.contradictions import lexicon, roles
from abhi.contradictions.alignment import Alignment
from abhi.contradictions.cross_encoder import CrossEncoder
from abhi.contradictions.neighbours import NEAR
from abhi.contradictions.network import Network
from abhi.contradictions.reasons import disagreement
from abhi.contradictions.roles import Reading
from abhi.contradictions.statement import ParsedStatement, closest_sentences, statements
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


class Thresholds(NamedTuple):
    """The log odds from which a clash counts as each. They are set on `development.tsv`."""

    doubtful: float  # a suggestion
    clear: float  # a conflict
    very_clear: float  # replaces, if the later statement announces a change
    certain: float  # replaces


_FIRST_STAGE = Thresholds(-1.0, 1.5, 3.0, 4.0)
_BOTH_STAGES = Thresholds(-2.2, 1.2, 2.7, 3.3)
_WORTH_A_SECOND_STAGE = -4.0  # the first stage's log odds
_ONE_TOPIC = 0.5  # the cosine below which a conflict needs both stages to agree
_FIRST_STAGE_SHARE = 0.3  # of the weighted mean of both stages' log odds


class Weights(NamedTuple):
    basis: Vectors
    tagger: Network
    classifier: Network


@functools.cache
def load_weights() -> Weights:
    with np.load(WEIGHTS) as arrays:
        networks = (Network.load(arrays, name) for name in ("tagger", "classifier"))
        return Weights(arrays["basis"].astype(np.float32), next(networks), next(networks))


def pair_features(first: Reading, second: Reading) -> Vectors:
    return np.array(Alignment(first, second).features(), dtype=np.float32)


def fixed_order(statement: ParsedStatement) -> tuple[bool, bool, str]:
    """A sort key. Two machines may meet a pair in different orders, and must give it one verdict."""
    return statement.denies, statement.changes, statement.text


def in_fixed_order(first: Reading, second: Reading) -> list[Reading]:
    return sorted((first, second), key=lambda one: fixed_order(one.statement))


class Scored(NamedTuple):
    first: Reading
    second: Reading
    log_odds: float  # of a clash
    thresholds: Thresholds  # for the stage that gave the odds
    is_paraphrase: bool


class Judge:
    """`embedder` must be the default model, which the weights were trained with.

    `cross_encoder` is called at most once, when a pair first needs the second stage.
    """

    def __init__(self, embedder: Embedder, cross_encoder: Callable[[], CrossEncoder | None]) -> None:
        self._embedder, self._cross_encoder, self._weights = embedder, functools.cache(cross_encoder), load_weights()
        self._words: dict[str, Vectors] = {}
        self.allowance = math.inf  # how many more pairs may go to the second stage; the likeliest clashes go first

    def judge(self, first: str, second: str) -> Judgement:
        """Whether `second`, the later statement, can hold together with `first`."""
        return self.judge_all([(first, second)])[0]

    def judge_all(
        self, pairs: Sequence[tuple[str, str]], meanings: Mapping[str, Vectors] | None = None
    ) -> list[Judgement]:
        """`meanings` holds the vector of every text, if the caller has them."""
        scored = self.score(pairs, meanings)
        return [
            _decide(scored[place], first) if place in scored else Judgement("compatible")
            for place, (first, _) in enumerate(pairs)
        ]

    def score(
        self, pairs: Sequence[tuple[str, str]], meanings: Mapping[str, Vectors] | None = None
    ) -> dict[int, Scored]:
        """By its place, each pair whose texts are near in meaning and state something."""
        if meanings is None:
            texts = sorted({text for pair in pairs for text in pair})
            meanings = dict(zip(texts, self._embedder.embed(texts), strict=True))
        sentences = {
            place: found
            for place, (first, second) in enumerate(pairs)
            if meanings[first] @ meanings[second] >= NEAR and (found := closest_sentences(first, second))
        }
        self._embed_words([statement for pair in sentences.values() for statement in pair])
        sides = {place: list(zip(pairs[place], found, strict=True)) for place, found in sentences.items()}
        distinct = {(text, one.text): one for both in sides.values() for text, one in both}
        readings = {key: self._read(one, meanings[key[0]]) for key, one in distinct.items()}
        scored = {
            place: self._first_stage(*(readings[text, one.text] for text, one in both)) for place, both in sides.items()
        }
        return scored | self._second_stage({place: one for place, one in scored.items() if _needs_second_stage(one)})

    def _embed_words(self, parsed: list[ParsedStatement]) -> None:
        if len(self._words) > _CACHED_WORDS:
            self._words.clear()
        missing = sorted({roles.lookup_key(word) for one in parsed for word in one.words} - self._words.keys())
        self._words.update(zip(missing, self._embedder.embed(missing), strict=True))

    def _read(self, statement: ParsedStatement, meaning: Vectors) -> Reading:
        return roles.read(statement, meaning, self._words, self._weights.tagger, self._weights.basis)

    def _first_stage(self, first: Reading, second: Reading) -> Scored:
        chances = self._weights.classifier.probabilities(pair_features(*in_fixed_order(first, second))[None])[0]
        clash = min(max(float(chances[CLASH]), 1e-4), 1 - 1e-4)
        return Scored(first, second, math.log(clash / (1 - clash)), _FIRST_STAGE, bool(chances[SAME] > 0.5))

    def _second_stage(self, scored: dict[int, Scored]) -> dict[int, Scored]:
        places = sorted(scored, key=lambda place: -scored[place].log_odds)[: int(min(self.allowance, len(scored)))]
        if not places or (model := self._cross_encoder()) is None:
            return {}
        self.allowance -= len(places)
        ordered = (in_fixed_order(scored[place].first, scored[place].second) for place in places)
        found = model.log_odds([(first.statement.text, second.statement.text) for first, second in ordered])
        rescored = {}
        for at, log_odds in found.items():
            one = scored[places[at]]
            mean = _FIRST_STAGE_SHARE * one.log_odds + (1 - _FIRST_STAGE_SHARE) * log_odds
            if one.log_odds < 0 and one.first.meaning @ one.second.meaning < _ONE_TOPIC:
                mean = min(mean, 0)  # the cross-encoder supposes that two texts are about one thing
            rescored[places[at]] = one._replace(log_odds=mean, thresholds=_BOTH_STAGES)
        return rescored


def _needs_second_stage(scored: Scored) -> bool:
    return scored.log_odds >= _WORTH_A_SECOND_STAGE and scored.first.statement.lower != scored.second.statement.lower


def _decide(scored: Scored, first_text: str) -> Judgement:
    first, second = scored.first.statement, scored.second.statement
    doubtful, clear, very_clear, certain = (scored.log_odds >= threshold for threshold in scored.thresholds)
    if first.lower == second.lower or (scored.is_paraphrase and not clear):
        return Judgement("same")
    if not (clear or (doubtful and not _adds_a_value(first, second))):
        return Judgement("compatible")
    reason = disagreement(first, second)
    if not (clear and _is_plain(scored.first) and _is_plain(scored.second)):
        return Judgement("doubtful", reason)
    verdict: Verdict = "replaces" if second.changes or second.removes else "clash"
    is_certain = certain or (very_clear and second.changes)
    # A text of several sentences says more than one of them can replace.
    return Judgement(verdict, reason, is_certain and len(statements(first_text)) == 1)


def _adds_a_value(first: ParsedStatement, second: ParsedStatement) -> bool:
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
