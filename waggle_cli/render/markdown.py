"""A diff as a comment on a pull request. Memory text goes inside one code fence, where Markdown leaves it alone."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from abhi import canonical
from abhi.diff import Diff, Difference
from abhi.model.kinds import NODES, NOUNS, Kind
from abhi.secrets.scan import mask, scan_lines
from waggle_cli.render import diff as text_diff
from waggle_cli.render.text import SIGNS, choose_colours, short

_MOST_CHARACTERS = 60_000  # GitHub refuses a comment of more than 65,536
_LONGEST_LINE = 2000
_CHANGES = ("added", "modified", "removed")


def comment(diff: Diff, header: Iterable[str], *, details: bool) -> Iterator[str]:
    """`header` has the changes to the file itself, which show even without `details`."""
    choose_colours("never")
    counts = {
        kind: Counter[str](one.classification for one in found) for kind, found in diff.differences.items() if found
    }
    lines = [*header, *(_patch_without_secrets(diff) if details else ())]
    if counts:
        yield from ("| | added | changed | removed |", "|---|--:|--:|--:|")
    else:
        yield "No change to memory."
    for kind, count in counts.items():
        yield f"| {kind.replace('_', ' ')} | {' | '.join(f'{count[change]:,}' for change in _CHANGES)} |"
    if lines:
        yield from _fenced([line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE) for line in lines])


def _patch_without_secrets(diff: Diff) -> Iterator[str]:
    """A record with a secret on either side is only named. Masking would miss a part of it in a label or a word."""
    texts = {(kind, one.face.id): _as_line(one) for kind, found in diff.differences.items() for one in found}
    chunk = b"".join(texts.values())
    flagged = {chunk[secret.start : secret.end + 1] for secret in scan_lines(chunk)}
    hidden = {key for key, text in texts.items() if text in flagged}
    shown: dict[Kind, list[Difference]] = {kind: [] for kind in diff.differences}
    for kind, found in diff.differences.items():
        for one in found:
            if (kind, one.face.id) in hidden:
                yield f"{SIGNS[one.classification][0]} {NOUNS[kind]} {short(one.face.id)}  (hidden: it holds a secret)"
            else:
                shown[kind].append(one)
    labels = {id: "" if (NODES, id) in hidden else mask(label) for id, label in diff.labels.items()}
    yield from text_diff.patch(Diff(shown, labels))


def _as_line(difference: Difference) -> bytes:
    return canonical.encode([side and side.fields for side in (difference.old, difference.new)]) + b"\n"


def _fenced(lines: list[str]) -> Iterator[str]:
    kept, size = [], 0
    for line in lines:
        size += len(line) + 1
        if size > _MOST_CHARACTERS:
            break
        kept.append(line)
    fence = "`" * max([3, *(len(run) + 1 for line in kept for run in re.findall("`+", line))])
    yield from ("", f"{fence}diff", *kept, fence)
    if len(kept) < len(lines):
        yield f"\n{len(lines) - len(kept):,} more lines; `waggle diff` shows them all."
