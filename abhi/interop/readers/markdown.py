"""Markdown and plain text: a note for each section, with its file and lines as evidence."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePosixPath
from typing import IO

import msgspec

from abhi.errors import WaggleError
from abhi.interop.readers.records import ImportedEvidence, ImportedNode, Record, derived_id
from abhi.secrets.private_text import without_private

MAX_TEXT_BYTES = 16 * 2**20
NOTE_CHARACTERS = 2000
"""A longer section is divided between its paragraphs, so that each part can be recalled alone."""

_FRONT_MATTER = re.compile(r"---[ \t]*\n[\w-]+:.*?\n---[ \t]*(?=\n|\Z)", re.DOTALL)
_PASTED_HEADING = re.compile("^(#{1,6})\u00a0", re.MULTILINE)  # web pages and Option-Space leave a no-break space
_RULES_END = "<!-- waggle:auto-memory:end -->"
_WAGGLE_RULES = re.compile(f"<!-- waggle:auto-memory:start -->.*?{_RULES_END}", re.DOTALL)


class _Heading(msgspec.Struct, frozen=True):
    level: int
    title: str
    line: int
    body_line: int


def read(stream: IO[bytes], name: str) -> Iterator[Record]:
    raw = stream.read(MAX_TEXT_BYTES + 1)
    if len(raw) > MAX_TEXT_BYTES:
        raise WaggleError(f"the text is over the limit of {MAX_TEXT_BYTES // 2**20} MiB", "split it into several files")
    text = re.sub(r"\r\n?", "\n", raw.decode("utf-8-sig"))
    if "\0" in text:
        raise WaggleError("it holds NUL bytes, so it is not text", "save it as UTF-8 text")
    text = _PASTED_HEADING.sub(r"\1 ", text)
    before, end, after = text.rpartition(_RULES_END)  # a start that has no end would be searched on from, each time
    text = _WAGGLE_RULES.sub(_blank_lines, before + end) + after  # what `setup` wrote is not the user's memory
    text = without_private(text, keep_lines=True)  # before sections can divide an element
    lines = text.split("\n")
    headings, block_starts = _outline(text)

    trail: list[_Heading] = []
    for heading, following in pairwise([_Heading(0, "", 0, 0), *headings, _Heading(0, "", len(lines), len(lines))]):
        trail = [outer for outer in trail if outer.level < heading.level] + [heading]
        titles = [outer.title for outer in trail if outer.title]
        parts = list(_parts(lines, range(heading.body_line, following.line), block_starts))
        for index, part in enumerate(parts):
            first = heading.line if index == 0 and heading.level else part[0]
            yield _note(name, titles, "\n".join(lines[part[0] : part[-1] + 1]), first, part[-1])
        if not parts and heading.title and following.level <= heading.level:  # a heading that is the whole note
            yield _note(name, titles, heading.title, heading.line, heading.line)


def _outline(text: str) -> tuple[list[_Heading], set[int]]:
    """The headings, and the lines on which a paragraph, list item or other block begins."""
    from markdown_it import MarkdownIt

    if front_matter := _FRONT_MATTER.match(text):  # its closing rule would make a heading of it
        text = _blank_lines(front_matter) + text[front_matter.end() :]
    # With HTML on, a heading straight after a line such as <rules> would be hidden.
    tokens = MarkdownIt("commonmark", {"html": False}).disable("inline").parse(text)
    headings, block_starts = [], set()
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if token.map and token.level <= 1:
            block_starts.add(token.map[0])
        if token.map and following and token.type == "heading_open" and token.level == 0:
            headings.append(_Heading(int(token.tag[1]), following.content, *token.map))
    return headings, block_starts


def _parts(lines: list[str], section: range, block_starts: set[int]) -> Iterator[list[int]]:
    """The numbers of the lines with text in each part of a section."""
    part: list[int] = []
    size = 0
    for number in section:
        if not lines[number].strip():
            continue
        # A block is kept whole, unless it is so long that it must be a list of lines or a log.
        if size >= (NOTE_CHARACTERS if number in block_starts else 4 * NOTE_CHARACTERS):
            yield part
            part, size = [], 0
        part.append(number)
        size += len(lines[number])
    if part:
        yield part


def _note(name: str, titles: list[str], content: str, first: int, last: int) -> ImportedNode:
    file_name = PurePosixPath(name).name
    # The folder, line numbers, spacing and the name's letter case vary between copies of one file.
    parts = [" ".join(part.split()) for part in (file_name.lower(), *titles, content)]
    node_id = derived_id("markdown", *parts)
    place = f"{name}:{first + 1}" + (f"-{last + 1}" if last > first else "")
    return ImportedNode(
        id=node_id,
        label=" / ".join(titles[-2:]) or file_name,
        content=content.rstrip(),
        node_type="note",
        evidence_records=(
            ImportedEvidence(evidence_id=derived_id(node_id), source_role="document", source_text=place),
        ),
        metadata={"file": name, "heading": " / ".join(titles)},
    )


def _blank_lines(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")
