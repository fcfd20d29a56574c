"""A diff as a comment on a pull request. Memory text goes inside one code fence, where Markdown leaves it alone."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from abhi.diff import Diff
from waggle_cli.render import diff as text_diff
from waggle_cli.render.text import choose_colours

_MOST_CHARACTERS = 60_000  # GitHub refuses a comment of more than 65,536
_LONGEST_LINE = 2000
_CHANGES = ("added", "modified", "removed")


def comment(diff: Diff, header: Iterable[str], *, details: bool) -> Iterator[str]:
    """`header` has the changes to the file itself, which show even without `details`."""
    choose_colours("never")
    counts = {
        kind: Counter[str](one.classification for one in found) for kind, found in diff.differences.items() if found
    }
    lines = [*header, *(text_diff.patch(diff) if details else ())]
    if counts:
        yield from ("| | added | changed | removed |", "|---|--:|--:|--:|")
    else:
        yield "No change to memory."
    for kind, count in counts.items():
        yield f"| {kind.replace('_', ' ')} | {' | '.join(f'{count[change]:,}' for change in _CHANGES)} |"
    if lines:
        yield from _fenced([line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE) for line in lines])


def _fenced(lines: list[str]) -> Iterator[str]:
    kept, size = [], 0
    for line in lines:
        size += len(line) + 1
        if size > _MOST_CHARACTERS:
            break
        kept.append(line)
    project_filter = "`" * max([3, *(len(run) + 1 for line in kept for run in re.findall("`+", line))])
    yield from ("", f"{project_filter}diff", *kept, project_filter)
    if len(kept) < len(lines):
        yield f"\n{len(lines) - len(kept):,} more lines; `waggle diff` shows them all."
