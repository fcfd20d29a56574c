"""Patterns, settings and other text that people type."""

from contextlib import suppress
from datetime import UTC, datetime

from abhi import find, grep, times
from abhi.errors import WaggleError
from abhi.model import line as lines
from abhi.recall import durations, periods, terms
from abhi.recall.extraction.reading import extract
from abhi.remote import backends
from abhi.secrets.scan import mask
from abhi.verbs.imports import transcript_handoff
from fuzz.mutation import as_text, one_of, spliced
from waggle_cli.clients import jsonc, toml
from waggle_cli.hooks import protocol

_CONFIGS = (
    (jsonc, b'{\n  // mine\n  "servers": {"other": {"args": [1, "a",]}, /* too */},\n}\n'),
    (toml, b'model = "a" # mine\n\n[servers.other]\nargs = [1, "a"]\n\n# too\n[last]\n'),
)
_TOKEN = "gh" + "p_" + "R7dK2mQ9xL4vB8nT1cW6" + "yH3jF5sZ0aE2uG9p"  # in parts, so that no scanner finds one here


def patterns(data: bytes) -> None:
    """grep's byte filter never hides a match."""
    pattern, _, text = as_text(data).partition("\n")
    for ignore_case in (False, True):
        compiled = grep.compile_pattern(pattern, ignore_case=ignore_case)
        if any(map(compiled.regex.search, text.split("\n"))):
            assert compiled.may_match(lines.fresh("", "id", {"content": text}))


def config_files(data: bytes) -> None:
    """What is put into a client's settings can be read back, and taken out again."""
    (syntax, original), data = one_of(_CONFIGS, data)
    place = "servers", "waggle"
    text = syntax.put(as_text(spliced(original, data)), place, {"command": "x"})
    assert syntax.get(text, place) == {"command": "x"}
    assert syntax.get(syntax.drop(text, place), place) is None


def prose(data: bytes) -> None:
    """Statements point at their own words, and no secret outlasts masking."""
    text = as_text(data)
    assert all(text[one.start : one.end].strip() for one in extract(user_message=text).statements)
    assert _TOKEN not in mask(f"{text[:40]} {_TOKEN} {text[40:]}")


def small_languages(data: bytes) -> None:
    text = as_text(data)
    periods.periods_in(text, datetime(2026, 3, 1, tzinfo=UTC))
    terms.question_terms(text)
    for parse in (
        lambda: find.parse(f"FIND nodes {text}"),
        lambda: times.parse(text),
        lambda: durations.since(text),
        lambda: durations.from_now(text),
        lambda: protocol.event_from(data),
        lambda: transcript_handoff.read_handoff(data),
        lambda: backends.normalised(text),
    ):
        with suppress(WaggleError):
            parse()
