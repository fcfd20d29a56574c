"""git's conflict markers: reading the sides of a text that has them, and writing a text with several sides."""

import re
from itertools import takewhile

from abhi.errors import WaggleError

_MARKER = re.compile(r"(?P<start><{7,}(?: .*)?)|(?P<base>\|{7,}(?: .*)?)|(?P<next>={7,})|(?P<end>>{7,}(?: .*)?)")


def split(text: str) -> list[str]:
    """The whole text as each side has it. A text without markers has one side."""
    lines = re.split(r"\r\n?|\n", text)
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return ["\n".join(lines)]
    blocks: list[list[list[str]]] = [[[]]]  # each holds the lines of every side, or one list that all sides share
    is_open = in_base = False
    for line in lines:
        marker = found.lastgroup if (found := _MARKER.fullmatch(line.rstrip())) else None
        if (marker == "start" and is_open) or (marker == "end" and not (is_open and len(blocks[-1]) > 1)):
            raise WaggleError("its conflict markers are out of order")
        if marker in ("start", "end"):
            is_open, in_base = marker == "start", False
            blocks.append([[]])
        elif is_open and marker:
            in_base = marker == "base"
            blocks[-1] += [] if in_base else [[]]
        elif not in_base:
            blocks[-1][-1].append(line)
    if is_open:
        raise WaggleError("its conflict markers are out of order")
    count = max(map(len, blocks))
    return ["\n".join(line for block in blocks for line in block[min(at, len(block) - 1)]) for at in range(count)]


def join(texts: list[str]) -> str:
    """One text, with markers around the lines in which these differ."""
    if len(texts) == 1:
        return texts[0]
    sides = [re.findall(r".*\n", text) for text in texts]
    head = _shared_start(sides)
    tail = _shared_start([side[len(head) :][::-1] for side in sides])[::-1]
    differing = "=======\n".join("".join(side[len(head) : len(side) - len(tail)]) for side in sides)
    return f"{''.join(head)}<<<<<<< ours\n{differing}>>>>>>> theirs\n{''.join(tail)}"


def _shared_start(sides: list[list[str]]) -> list[str]:
    return [row[0] for row in takewhile(lambda row: len(set(row)) == 1, zip(*sides, strict=False))]


def escaped(content: str) -> str:
    """The text with a space before each line that would read as a marker."""
    return "\n".join(f" {line}" if _MARKER.fullmatch(line) else line for line in content.split("\n"))
