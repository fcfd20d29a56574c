"""The known formats, and telling them apart by the start of a file."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import IO

import msgspec

from abhi.file.archive import MAGIC
from abhi.file.formats import SEALED, SQLITE
from abhi.interop.readers import (
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    gemini,
    gemini_html,
    letta,
    markdown,
    mcp_memory,
)
from abhi.interop.readers.json_stream import first_byte, outer_fields
from abhi.interop.readers.records import Record
from abhi.interop.readers.transcript import LineReader

HEAD_BYTES = 512 * 2**10  # Takeout's page opens with a long style sheet


class Format(msgspec.Struct, frozen=True):
    """An input format. It has `read` if it is read whole, or `read_line` if it grows and can be resumed."""

    title: str
    signatures: tuple[str, ...] = ()  # any one of these sets of outer JSON fields marks the format
    read: Callable[[IO[bytes], str], Iterator[Record]] | None = None
    read_line: LineReader | None = None


SNAPSHOT = Format(
    "an .abhi file, backup or database",
    ("schema_version repos", "schema_version transcripts", "schema_version tenant_id nodes"),
)
"""Waggle's own files have no reader here: they go to `pull`."""

GEMINI_HTML = Format("Gemini (HTML)", read=gemini_html.read)
LETTA = Format("Letta .af", ("agents blocks", "agents groups", "core_memory"), letta.read)
MARKDOWN = Format("Markdown or text (.md, .txt)", read=markdown.read)
FORMATS = (
    Format("ChatGPT", ("mapping title", "mapping current_node", "mapping id", "mapping conversation_id"), chatgpt.read),
    Format("Claude.ai", ("chat_messages",), claude_ai.read),
    Format("Gemini (JSON)", ("header title time", "products title time"), gemini.read),
    GEMINI_HTML,
    Format(
        "Claude Code",
        ("type sessionId", "parentUuid", "leafUuid", "type=file-history-snapshot"),
        read_line=claude_code.read_line,
    ),
    Format("Codex", ("type=session_meta", "type=response_item", "record_type"), read_line=codex.read_line),
    Format("MCP memory.jsonl", ("name entityType", "name observations", "from to relationType"), mcp_memory.read),
    LETTA,
    MARKDOWN,
)

_SNAPSHOT_MAGIC = (MAGIC, SEALED, SQLITE)
_ENCODED_LETTA = re.compile(rb'\\"(?:agents|core_memory)\\"\s*:')
# Prose has no signature, and going by content alone would take in keys, logs and source code.
_TEXT_SUFFIXES = (".md", ".markdown", ".mdc", ".mdx", ".txt", ".text", ".cursorrules", ".windsurfrules", ".clinerules")


def recognise(head: bytes, name: str) -> Format | None:
    """The format of a file that starts with `head` (up to HEAD_BYTES). Only prose is known by its name."""
    is_prose = PurePosixPath(name).name.lower().endswith(_TEXT_SUFFIXES)
    if head.startswith(_SNAPSHOT_MAGIC) and not (is_prose and b"\0" not in head):  # a note may open with "WGET"
        return SNAPSHOT
    opener = first_byte(head)
    if opener in (b"[", b"{"):
        fields = outer_fields(head)
        for candidate in (*FORMATS, SNAPSHOT):
            if any(fields.issuperset(signature.split()) for signature in candidate.signatures):
                return candidate
    if is_prose:
        return MARKDOWN
    if opener == b'"' and _ENCODED_LETTA.search(head):
        return LETTA
    if opener == b"<" and gemini_html.CARD.search(head.decode("utf-8", "replace")):
        return GEMINI_HTML
    return None
