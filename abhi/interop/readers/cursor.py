"""Cursor's agent transcripts. They hold no ids, times or tool results, and may be rewritten whole."""

from typing import Any

import msgspec

from abhi.interop.readers.activity import ToolCall, objects
from abhi.interop.readers.dialogue import RECALLED_TAG, Dialogue, paragraphs, text_blocks, without_elements
from abhi.interop.readers.json_stream import decode
from abhi.interop.readers.records import Record

_INJECTED = (
    RECALLED_TAG,
    "timestamp",
    "user_info",
    "system_reminder",
    "attached_files",
    "open_and_recently_viewed_files",
)
_EDITORS = ("Write", "StrReplace", "Delete")


class _Message(msgspec.Struct):
    content: Any = None


class _Line(msgspec.Struct):
    role: str | None = None
    message: _Message = msgspec.field(default_factory=_Message)


def read_line(raw: bytes, dialogue: Dialogue, where: str) -> Record | None:
    line = decode(raw, _Line)
    dialogue.agent_id = "cursor"
    text = paragraphs([without_elements(block, _INJECTED) for block in text_blocks(line.message.content)])
    if line.role == "user" and "<user_query>" in text:
        text = text.partition("<user_query>")[2].rpartition("</user_query>")[0].strip()
    # Each key is chained to the turn before, so a rewritten file gives the same ids, and a repeated "yes" a new one.
    key, turn = (dialogue.last_turn_id or dialogue.session_id, str(line.role), text), None
    if text and line.role == "user":
        turn = dialogue.add_prompt(key, text, None)
    elif text and line.role == "assistant":
        turn = dialogue.add(key, "assistant", text, None)
    for block in objects(line.message.content):
        if block.get("type") == "tool_use" and isinstance(given := block.get("input"), dict):
            dialogue.activity.tool_calls += 1
            if block.get("name") in _EDITORS:
                dialogue.activity.succeeded(ToolCall(files=[str(given.get("path", ""))]), "", dialogue.folder)
    return turn
