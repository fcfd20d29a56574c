"""Parsing JSON with comments and trailing commas into the places of its values."""

import re
from functools import lru_cache

import msgspec

from abhi.errors import WaggleError

MAX_DEPTH = 100

_GAP = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_STRING = re.compile(r'"[^"\\\x00-\x1f]*(?:\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})[^"\\\x00-\x1f]*)*"')
_SCALAR = re.compile(_STRING.pattern + r"|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|true|false|null")
_CLOSERS = {"{": "}", "[": "]"}


class ValueSpan(msgspec.Struct):
    """Where a value stands. In an object, `lead` is where its key begins; elsewhere it equals `start`."""

    lead: int
    start: int
    end: int = 0
    key: str = ""  # as written, with its quotes
    comma: int | None = None  # the one that follows it
    members: "list[ValueSpan]" = []


def parse(text: str) -> ValueSpan:
    return _parse(text)[0]


def require_strict(text: str) -> None:
    """Refuse comments and trailing commas. An empty file passes."""
    if text.strip() and (liberty := _parse(text)[1]):
        raise WaggleError(f"{liberty}, which this client does not accept")


@lru_cache(maxsize=4)  # one edit looks at a text many times, and Claude Code's config runs to megabytes
def _parse(text: str) -> tuple[ValueSpan, str]:
    parser = _Parser(text)
    parser.skip_gap()
    root = parser.value(depth=0)
    if parser.position < len(text):
        raise parser.error("expected the end of the file")
    return root, parser.first_liberty


def is_blank(text: str) -> bool:
    """Whether there is nothing but space and comments."""
    gap = _GAP.match(text)
    return gap is not None and gap.end() == len(text)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.position = text, 0
        self.first_liberty = ""  # the first thing that plain JSON forbids

    def value(self, depth: int) -> ValueSpan:
        span = ValueSpan(self.position, self.position)
        if closer := _CLOSERS.get(self._next()):
            self._members(span, closer, depth + 1)
        else:
            self._take(_SCALAR, "a value")
        span.end = self.position
        self.skip_gap()
        return span

    def skip_gap(self) -> None:
        start = self.position
        gap = self._take(_GAP, "")
        if "/" in gap and not self.first_liberty:
            self.first_liberty = self._describe("a comment", start + gap.index("/"))

    def error(self, problem: str) -> WaggleError:
        return WaggleError(self._describe(problem, self.position))

    def _describe(self, problem: str, position: int) -> str:
        line = self.text.count("\n", 0, position) + 1
        return f"invalid JSON on line {line}: {problem}"

    def _members(self, container: ValueSpan, closer: str, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.error(f"nested more than {MAX_DEPTH} deep")
        self._step()
        while self._next() != closer:
            lead, key = self.position, self._key() if closer == "}" else ""
            member = self.value(depth)
            member.lead, member.key = lead, key
            container.members.append(member)
            if self._next() == ",":
                member.comma = self.position
                self._step()
                if self._next() == closer and not self.first_liberty:
                    self.first_liberty = self._describe("a trailing comma", member.comma)
            elif self._next() != closer:
                raise self.error(f"expected , or {closer}")
        self.position += 1

    def _key(self) -> str:
        key = self._take(_STRING, "a name in double quotes")
        self.skip_gap()
        if self._next() != ":":
            raise self.error("expected :")
        self._step()
        return key

    def _next(self) -> str:
        return self.text[self.position : self.position + 1]

    def _step(self) -> None:
        self.position += 1
        self.skip_gap()

    def _take(self, pattern: re.Pattern[str], expected: str) -> str:
        match = pattern.match(self.text, self.position)
        if match is None:
            raise self.error(f"expected {expected}")
        self.position = match.end()
        return match[0]
