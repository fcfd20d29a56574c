"""Read `training/contradictions/*.txt`, whose examples are model-written and model-labelled.

A line is one topic: statements between ` | `, with the [subject] and the {value} marked. Statements without a sign
all contradict each other. A sign relates a statement to the first one:

    >  contradicts it       =  says the same        ~  is about another subject
    +  is compatible        &  gives another value that can also hold

More pairs come from exchanging the values and the subjects within a line.
"""

import itertools
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from abhi.contradictions.judge import CLASH, COMPATIBLE, SAME

FOLDER = Path(__file__).with_name("contradictions")

_VALUE, _SUBJECT = re.compile(r"\{.*?\}"), re.compile(r"\[.*?\]")

_ENDINGS = """We no longer use {}. | We dropped {}. | no more {} | {} is gone | get rid of {} | take {} out
    | We stopped using {} last month. | Don't use {} any more. | {} was removed, it kept causing trouble
    | scrap {}, nobody wanted it | We no longer need {}. | cancelled {}"""
_CHANGES = """We switched from {} to {}. | replaced {} with {} | We moved from {} to {} last week. | {1} instead of {0}
    | It's {1} now, not {0}. | changed it from {} to {} | We moved off {} to {}."""
_QUALIFIERS = """internal external, old new, main backup, first second, mobile desktop, morning evening, EU US,
    public private, junior senior, north south, summer winter, customer staff, small large, test live"""


class Pair(NamedTuple):
    first: str
    second: str
    label: int
    topic: int
    is_written: bool  # and not made by an exchange


def plain(marked: str) -> str:
    return re.sub(r"[][{}]", "", marked)


def topics() -> list[list[tuple[str, str]]]:
    """For each line, its signs and marked statements."""
    lines = (line for path in sorted(FOLDER.glob("*.txt")) for line in path.read_text("utf-8").splitlines())
    return [[(cell[0], cell[2:]) if cell[0] in ">=~+&" else ("", cell) for cell in line.split(" | ")] for line in lines]


def pairs() -> list[Pair]:
    every = topics()
    found = {
        (plain(first), plain(second)): Pair(plain(first), plain(second), label, topic, is_written)
        for topic, cells in enumerate(every)
        for is_written, made in (
            (False, _exchanged(cells)),
            (False, _framed(cells, every, topic)),
            (True, _written(cells)),
        )
        for first, second, label in made
        if first and second and plain(first) != plain(second)
    }
    return list(found.values())


def _written(cells: list[tuple[str, str]]) -> Iterator[tuple[str, str, int]]:
    rivals = [text for sign, text in cells if not sign]
    yield from ((first, second, CLASH) for first, second in itertools.combinations(rivals, 2))
    for sign, text in cells:
        if sign:
            yield rivals[0], text, {">": CLASH, "=": SAME}.get(sign, COMPATIBLE)
        if sign in ("~", "="):
            yield from ((rival, text, CLASH if sign == "=" else COMPATIBLE) for rival in rivals[1:])


def _exchanged(cells: list[tuple[str, str]]) -> Iterator[tuple[str, str, int]]:
    rivals = [text for sign, text in cells if not sign]
    for first, second in itertools.permutations(rivals, 2):
        yield first, _with(_VALUE, first, second), CLASH
        yield second, _with(_VALUE, first, second), SAME
    for sign, text in cells:
        if sign == "+":
            yield from ((rival, text, COMPATIBLE) for rival in rivals[1:])
        if sign == "&":
            yield rivals[0], _with(_VALUE, rivals[0], text), COMPATIBLE
            yield text, _with(_VALUE, text, rivals[0]), COMPATIBLE
        if sign == "~":
            yield from ((rivals[0], _with(_SUBJECT, rival, text), COMPATIBLE) for rival in rivals[1:])
        if sign == ">" and any(sign == "~" for sign, _ in cells):
            yield rivals[0], _with(_SUBJECT, text, next(text for sign, text in cells if sign == "~")), COMPATIBLE


def _with(part: re.Pattern[str], text: str, donor: str) -> str:
    """The text with the donor's part, or nothing unless each has exactly one."""
    ours, theirs = part.findall(text), part.findall(donor)
    return text.replace(ours[0], theirs[0]) if len(ours) == len(theirs) == 1 else ""


def _framed(
    cells: list[tuple[str, str]], every: list[list[tuple[str, str]]], seed: int
) -> Iterator[tuple[str, str, int]]:
    """Pairs that put the line's values and subjects in stock phrases, each beside one that differs in the point."""
    chance, rivals = random.Random(seed), [text for sign, text in cells if not sign]
    first, last = chance.sample(rivals, 2) if rivals[1:] else rivals * 2
    stranger = chance.choice(every)[0][1]
    old, new, unrelated = (plain("".join(_VALUE.findall(text)[:1])) for text in (first, last, stranger))
    if old != new and old[:1].isupper() and new[:1].isupper():
        ending, change = (chance.choice(phrases.split("|")).strip() for phrases in (_ENDINGS, _CHANGES))
        yield first, ending.format(old), CLASH
        yield first, ending.format(new), COMPATIBLE
        yield first, change.format(old, new), CLASH
        yield last, change.format(old, new), COMPATIBLE
        yield ending.format(old), change.format(old, new), COMPATIBLE
        yield first, change.format(unrelated, "something else"), COMPATIBLE
    negated = re.sub(r"\b(is|are|can|will|was|must|should)\b", r"\1 not", first, count=1)
    if negated != first and not re.search(r"n't|\b(?:no|not|never)\b", first.lower()):
        yield first, negated, CLASH
        if old != new:
            yield last, _with(_VALUE, negated, last), CLASH
            yield last, negated, COMPATIBLE
    if old != new and all(len(_SUBJECT.findall(text)) == 1 for text in (first, last)):
        ours, theirs = chance.sample(chance.choice(_QUALIFIERS.split(",")).split(), 2)
        yield _qualified(first, ours), _qualified(last, theirs), COMPATIBLE
        yield _qualified(first, ours), _qualified(last, ours), CLASH
        yield first, _with(_SUBJECT, last, stranger), COMPATIBLE
        yield plain(first).lower().rstrip("."), last, CLASH


def _qualified(text: str, qualifier: str) -> str:
    return re.sub(r"\[((?:the |our |my )?)", rf"[\1{qualifier} ", text, flags=re.IGNORECASE)
