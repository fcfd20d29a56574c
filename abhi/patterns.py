"""Compiling the regular expressions that users give, with a time limit on searches.

The syntax is that of Python's `re`. Matching runs in the `regex` package, which can stop a search that takes too long.
"""

import re
import time
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Protocol

from abhi.errors import WaggleError

SPARE_SECONDS = 2.0  # of processor time, beyond what the length of the text allows
SECONDS_PER_CHARACTER = 1e-5
MAX_EXPANDED_SIZE = 100_000  # `regex` writes out `a{1000}` as a thousand pieces

_SPECIAL = re.compile(r"[\\.^$*+?{}\[\]|()]")
_TOKEN = re.compile(
    r"\\N\{[^}]*\}|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{(?=[\d,])(?P<least>\d*)(?:,\d*)?\}|.", flags=re.DOTALL
)
_SHORTEST_CHARGE = 10  # characters, since a search of no text takes time too


class Regex(Protocol):
    """The part of `re.Pattern` that Waggle uses."""

    @property
    def pattern(self) -> str: ...
    @property
    def flags(self) -> int: ...
    def search(self, text: str, /) -> re.Match[str] | None: ...
    def finditer(self, text: str, /) -> Iterable[re.Match[str]]: ...


def is_plain_text(pattern: str) -> bool:
    return not _SPECIAL.search(pattern)


def compile_regex(pattern: str, *, ignore_case: bool = False, fixed: bool = False, hint: str = "") -> Regex:
    """Compile a user's pattern, or with `fixed` their plain text. `hint` goes with a syntax error."""
    flags = re.IGNORECASE if ignore_case else 0
    if fixed or is_plain_text(pattern):
        return re.compile(re.escape(pattern), flags)
    import regex

    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            flags = re.compile(pattern, flags).flags
        _check_expanded_size(pattern)
        compiled = regex.compile(_with_literal_braces(pattern), regex.IGNORECASE if ignore_case else 0)
    except (re.error, regex.error, RecursionError, OverflowError, ValueError) as error:
        raise WaggleError(f"the pattern is not a regular expression: {error}", hint) from None
    return _TimeLimited(pattern, flags, compiled)


def compile_text_or_re2(text: str) -> Regex | None:
    """Match `text` itself, or what it matches as an RE2 pattern, in any letter case. None if it is no such pattern.

    RE2 takes linear time, which suits a server that many callers share.
    """
    if is_plain_text(text):
        return None
    import re2

    options = re2.Options()
    options.case_sensitive = options.log_errors = False
    with suppress(re2.error):
        if not re2.compile(text, options).search(""):
            compiled: Regex = re2.compile(f"{re2.escape(text)}|{text}", options)
            return compiled
    return None


class _TimeLimited:
    """A regex whose searches share one time allowance, so many slow lines are refused as soon as one very slow line."""

    def __init__(self, pattern: str, flags: int, compiled: Any) -> None:
        self.pattern, self.flags, self._compiled = pattern, flags, compiled
        self._spare = SPARE_SECONDS

    def search(self, text: str, /) -> re.Match[str] | None:
        found: re.Match[str] | None = self._run(self._compiled.search, text)
        return found

    def finditer(self, text: str, /) -> list[re.Match[str]]:
        found: list[re.Match[str]] = self._run(self._all_matches, text)
        return found

    def _all_matches(self, text: str, timeout: float) -> list[re.Match[str]]:
        return list(self._compiled.finditer(text, timeout=timeout))

    def _run(self, search: Callable[..., Any], text: str) -> Any:
        allowed = self._spare + SECONDS_PER_CHARACTER * (len(text) + _SHORTEST_CHARGE)
        started = time.thread_time()
        with suppress(TimeoutError):
            found = search(text, timeout=allowed)
            self._spare = min(SPARE_SECONDS, allowed - (time.thread_time() - started))
            if self._spare > 0:
                return found
        self._spare = SPARE_SECONDS
        raise WaggleError(  # without the pattern, which is often the very text to hide
            "the pattern takes too long to match, so nothing was done",
            "avoid a repeat inside a repeat, as in (a+)+, and alternatives that match the same text",
        )


def _with_literal_braces(pattern: str) -> str:
    """Escape the braces that `re` reads as text. `regex` would take `{e}` for a fuzzy match."""
    return "".join(r"\{" if token[0] == "{" else token[0] for token in _TOKEN.finditer(pattern))


def _check_expanded_size(pattern: str) -> None:
    sizes, last = [0], 0  # of each open group, and of the piece that a count would repeat
    for token in _TOKEN.finditer(pattern):
        if token["least"] is not None:
            sizes[-1] += last * max(int(token["least"] or 0) - 1, 0)
        elif token[0] == "(":
            sizes.append(0)
        else:
            last = sizes.pop() if token[0] == ")" and len(sizes) > 1 else 1
            sizes[-1] += last
        if sizes[-1] > MAX_EXPANDED_SIZE:
            raise WaggleError(
                f"the pattern is longer than {MAX_EXPANDED_SIZE:,} characters with its counts spelled out"
            )
