"""Find the sentences of a message that are its author's own prose: no code, logs, quotations or pasted text."""

import re
from collections.abc import Iterator

import msgspec

from abhi.recall.extraction import cues

MAX_CHARACTERS = 200_000
MAX_SENTENCE = 500

_LINE = re.compile(r"[^\ufeff\r\n\u2028\u2029]+")
_FENCE = re.compile(r"```|~~~")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s+(?:\[[ x]\]\s+)?")
_NOT_PROSE = re.compile(
    r"""
    ^(?:\ {4}|\t)                                             # indented code
    | ^\s*(?:[>|$#{}\[\]<@]|//|/\*|--|\+\+)                   # quotation, table, prompt, comment, data, diff
    | ^\s*\((?:['"]|\d+,)                                     # a row of values
    | ^\s*(?:\d{4}[-/]\d\d[-/]\d\d[T\ ]|\w{3}\ +\d+\ )?\d\d:\d\d:\d\d   # a log's timestamp
    | ^\s*(?:npm\ )?(?:ERROR|ERR!|WARN(?:ING)?|INFO|DEBUG|TRACE|FATAL|FAILED|PASSED|Traceback|E\ \ )
    | ^\s*(?:[\w.]*(?:Error|Exception|Warning)|error|warning|fatal|panic)(?:\[\w+\])?:
    | ^\s*(?:File\ "|at\ \S+\ ?\(|[\w./\\-]+\.\w+:\d+)        # a stack frame
    | ^\s*(?:import\ [\w.]+\s*$|from\ \S+\ import\ |(?:def|class|fn|func|function)\ \w+[(:]|SELECT\ |INSERT\ )
    | ^\s*(?:(?:const|let|var|export)\ )?[\w.\[\]]+\ ?[:+]?=  # an assignment
    | (?:[{}]|\);)\s?$
    """,
    re.VERBOSE,
)
_END = re.compile(r"[.!?…؟।;][\"”»)*]{0,3}(?=\s|$)|[。！？；]")
_ABBREVIATION = re.compile(
    r"(?:\b(?:e\.g|i\.e|vs|mrs?|ms|dr|prof|st|approx|incl|inc|z\.b|bzw|ca|sra?|т\.е|т\.к)|\b(?-i:[A-Z])\.(?-i:[A-Z]))\.$",
    re.IGNORECASE,
)
# German and its neighbours write an ordinal with a full stop: "am 3. März".
_ORDINAL = re.compile(r"\b(?:am|den|der|dem|zum|vom|bis|ab|im) \d{1,2}\.$", re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]{0,500}"|“[^”]{0,500}”|«[^»]{0,500}»|「[^」]{0,500}」|`[^`]{0,500}`')
_EDGE = " \t\u00a0\u3000,，、:：;；—–"


class Span(msgspec.Struct, frozen=True):
    """A stretch of a message, in characters."""

    message: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.message[self.start : self.end]

    def part(self, start: int, end: int | None = None) -> "Span":
        """A stretch of this one, without the spaces and commas at its edges."""
        raw = self.text[start:end]
        first = self.start + start + len(raw) - len(raw.lstrip(_EDGE))
        return Span(self.message, first, first + len(raw.strip(_EDGE)))


def sentences(message: str) -> list[Span]:
    """The author's own sentences, in order."""
    found: list[Span] = []
    for line in _prose_lines(message):
        for sentence in _split(line):
            handover = cues.HANDOVER.search(sentence.text[:MAX_SENTENCE])
            if handover and re.search(r"[:：](?!\d|//)", message[sentence.start + handover.end() : sentence.end + 1]):
                return found  # "Translate this: ..." is followed by someone else's words
            if 0 < len(sentence.text) <= MAX_SENTENCE and not _QUOTED.fullmatch(sentence.text.rstrip(".。")):
                found.append(sentence)
    return found


def _prose_lines(message: str) -> Iterator[Span]:
    fenced = False
    for match in _LINE.finditer(message, 0, MAX_CHARACTERS):
        line = match[0]
        fences = list(_FENCE.finditer(line))
        prose = "" if fenced else line[: fences[0].start() if fences else None]
        fenced ^= len(fences) % 2 == 1
        bullet = _BULLET.match(prose)
        start = bullet.end() if bullet else 0
        if prose.strip() and not _NOT_PROSE.search(prose[start:]):
            yield Span(message, match.start() + start, match.start() + len(prose))


def _split(line: Span) -> Iterator[Span]:
    text = line.text
    # A full stop inside a quotation does not end the sentence that quotes it.
    masked = _QUOTED.sub(lambda quotation: "_" * len(quotation[0]), text)
    start = 0
    for end in [*(stop.end() for stop in _END.finditer(masked)), len(text)]:
        tail = text[max(0, end - 12) : end]
        if end == len(text) or not (_ABBREVIATION.search(tail) or _ORDINAL.search(tail)):
            yield Span(line.message, line.start + start, line.start + end).part(0)
            start = end
