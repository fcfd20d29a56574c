import re

import pytest

from abhi import patterns
from abhi.errors import WaggleError
from abhi.verbs.read.grep import query


@pytest.mark.parametrize(
    ("text", "spans"),
    [("CAFÉ", [(4, 8)]), ("c++", [(21, 24)]), ("wr.t+en", [(12, 19)]), ("(?<=in )", []), (r"(\w+\s*)+!", [])],
)
def test_a_tool_s_pattern_is_plain_text_or_a_regex_that_ends(laptop, text, spans):
    laptop.add("The café is written: C++ in every one of its many rather long and winding source files", "--label", "x")
    found = [span for hit in query(laptop.workspace, text).hits for span in hit.spans]
    assert found == spans


NESTED, WORDS = r"^(\w+\s?)+$", "An ordinary sentence that goes on for a while and then ends with one mark!"
COMMANDS = [("grep",), ("purge", "--yes", "--matching"), ("commit", "-o", "out.abhi", "--redact")]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_nested_repeat_is_answered_and_an_endless_one_refused(laptop, monkeypatch, command):
    laptop.add(WORDS, "--label", "!")
    assert laptop.run(*command, NESTED, code=None).code in (0, 1)
    laptop.add("a" * 70 + "!", "--label", "!")
    before = laptop.hash
    monkeypatch.setattr(patterns, "SPARE_SECONDS", 0.05)
    assert "takes too long" in laptop.run(*command, "^(a|a)+$", code=2).err
    assert "counts spelled out" in laptop.run(*command, "(a{9999}){9999}", code=2).err
    assert laptop.hash == before


def test_many_slow_lines_share_one_allowance(monkeypatch):
    monkeypatch.setattr(patterns, "SPARE_SECONDS", 0.1)
    search = patterns.compile_regex("^(a|a)+$").search
    with pytest.raises(WaggleError, match="takes too long"):
        list(map(search, ["a" * 14 + "!"] * 100_000))


@pytest.mark.parametrize(
    "pattern",
    [
        r"Jos\w",
        r"(?i)JOSÉ\b",
        r"(?<=pin )\d{4}",
        r"(\w)\1",
        "user{id}",
        "a{e}",
        r"[{]\w{,2}}",
        r"\N{DIGIT ONE}{2}",
        "l{}",
    ],
)
def test_patterns_match_as_in_python(pattern):
    text = "José has pin 1123, user{id}, a{e} and all{}"
    spans = [found.span() for found in patterns.compile_regex(pattern).finditer(text)]
    assert spans == [found.span() for found in re.finditer(pattern, text)] != []
