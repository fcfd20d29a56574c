"""Precision and recall of extraction and the duplicate check on the model-labelled sets beside this file.

    python -m benchmarks.extraction

The sets are held out: the script prints no single miss, so that reading its output tunes nothing.
"""

import re
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from abhi.recall.extraction import Statement, extract
from abhi.recall.sameness import says_the_same

TYPES = {"d": "decision", "p": "preference", "f": "fact", "r": "fact", "q": "question", "n": "note"}
MARK = re.compile(r"«(\w) (.*?)»")

Tallies = defaultdict[str, Counter[str]]


class Expected(NamedTuple):
    mark: str
    source: str
    start: int
    end: int


def rows(name: str) -> Iterator[list[str]]:
    for line in (Path(__file__).with_name("extraction_data") / name).read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            yield line.replace("\\n", "\n").split(" | ")


def unmarked(marked: str) -> str:
    return MARK.sub(r"\2", marked)


def expectations(marked: str, source: str) -> Iterator[Expected]:
    for match in MARK.finditer(marked):
        start = len(unmarked(marked[: match.start()]))
        yield Expected(match[1], source, start, start + len(match[2]))


def covers(statement: Statement, expected: Expected) -> bool:
    """The two spans share at least half of what they cover together."""
    shared = min(statement.end, expected.end) - max(statement.start, expected.start)
    together = max(statement.end, expected.end) - min(statement.start, expected.start)
    return statement.source == expected.source and shared / together >= 0.5


def score_turn(language: str, user: str, assistant: str, tallies: Tallies) -> None:
    wanted = [*expectations(user, "user_message"), *expectations(assistant, "assistant_response")]
    result = extract(unmarked(user), unmarked(assistant))
    matches = [next((one for one in wanted if covers(found, one)), None) for found in result.statements]
    groups = ["all", "English" if language == "en" else "not English", f"language {language}"]
    for expected in wanted:
        for group in (*groups, f"type {TYPES[expected.mark]}", "all, type ignored"):
            tallies[group]["wanted"] += 1
    for found, match in zip(result.statements, matches, strict=True):
        tallies["all, type ignored"].update(found=1, right=int(match is not None))
        for group in (*groups, f"type {found.type}"):
            tallies[group].update(found=1, right=int(match is not None and TYPES[match.mark] == found.type))
    tallies["link depends_on"]["wanted"] += sum(expected.mark == "r" for expected in wanted)
    for link in result.links:
        claim, reason = matches[link.source], matches[link.target]
        right = claim is not None and reason is not None and claim.mark in "dp" and reason.mark == "r"
        tallies["link depends_on"].update(found=1, right=int(right))
    if not wanted:
        tallies["chatter"].update(turns=1, noisy=int(bool(result.statements)))


def share(part: int, whole: int) -> str:
    return f"{part / whole:.2f} ({part}/{whole})" if whole else "-"


def main() -> None:
    tallies: Tallies = defaultdict(Counter)
    seconds = []
    for language, user, assistant in rows("turns.txt"):
        started = time.perf_counter()
        score_turn(language, user, assistant, tallies)
        seconds.append(time.perf_counter() - started)
    for verdict, first, second in rows("pairs.txt"):
        # A similarity of 1 is the worst case: the wording alone must keep different statements apart.
        merged, same = says_the_same(first, second, 1.0), verdict == "same"
        tallies["duplicates"].update(wanted=int(same), found=int(merged), right=int(same and merged))

    chatter = tallies.pop("chatter")
    print(f"{'':20}{'precision':18}recall")
    for group, tally in sorted(tallies.items()):
        print(f"{group:20}{share(tally['right'], tally['found']):18}{share(tally['right'], tally['wanted'])}")
    print(f"\nchatter turns that gave a node: {share(chatter['noisy'], chatter['turns'])}")
    print(f"first turn {seconds[0] * 1000:.0f} ms, median turn {statistics.median(seconds) * 1000:.1f} ms")


if __name__ == "__main__":
    main()
