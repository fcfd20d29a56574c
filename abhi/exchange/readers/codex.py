"""Codex's rollout files. Each turn is logged twice; the `response_item` copy is the one read."""

from typing import Any

import msgspec

from abhi.exchange.readers.dialogue import (
    RECALLED_TAG,
    UNKNOWN_KIND,
    Dialogue,
    paragraphs,
    text_blocks,
    without_elements,
)
from abhi.exchange.readers.json_stream import decode
from abhi.exchange.readers.records import Record, Skipped, utc_time
from abhi.exchange.readers.transcript import project_of

_INJECTED = (
    RECALLED_TAG,
    "environment_context",
    "INSTRUCTIONS",
    "user_instructions",
    "user_shell_command",
    "skill",
    "subagent_notification",
    "turn_aborted",
)
_PROJECT_RULES = "# AGENTS.md instructions"
_IDE_CONTEXT, _IDE_REQUEST = "# Context from my IDE setup:", "## My request for Codex:"


class _Item(msgspec.Struct):
    type: str | None = None
    id: Any = None
    role: Any = None
    content: Any = None
    cwd: Any = None
    source: Any = None
    forked_from_id: Any = None


class _Line(_Item):
    timestamp: Any = None
    payload: _Item | None = None


def read_line(raw: bytes, dialogue: Dialogue, where: str) -> Record | None:
    line = decode(raw, _Line)
    dialogue.agent_id = "codex"
    item = line.payload or line  # early files have no wrapper, and open with a bare id
    if line.type == "session_meta" or (line.type is None and line.id):
        _open_session(item, dialogue)
        return None
    if line.type not in ("response_item", "message") or item.type != "message":
        return Skipped(UNKNOWN_KIND, where) if _spoken(item) else None
    text = _spoken(item)
    if not text:
        return None
    if "subagent" in dialogue.metadata:
        return Skipped("message of a subagent", where)
    # Messages have no lasting id and a fork replays them with new times. Chaining each key to the
    # turn before gives a replayed turn its first id, and a repeated "yes" a new one.
    return dialogue.add((dialogue.last_turn_id, item.role, text), item.role, text, utc_time(line.timestamp))


def _open_session(meta: _Item, dialogue: Dialogue) -> None:
    if not dialogue.session_id:
        dialogue.session_id = str(meta.id or "")
        dialogue.folder = str(meta.cwd or "")
        dialogue.project = project_of(dialogue.folder)
        if isinstance(meta.source, dict) and "subagent" in meta.source:
            dialogue.metadata["subagent"] = "true"
    if dialogue.turn_count == 0:  # a fork lists its ancestors first; the chain starts at the oldest
        dialogue.last_turn_id = str(meta.forked_from_id or meta.id or "")


def _spoken(item: _Item) -> str:
    blocks = text_blocks(item.content)
    if item.role == "assistant":
        return paragraphs([without_elements(block, (RECALLED_TAG,)) for block in blocks])
    if item.role == "user":
        return paragraphs([_typed(block) for block in blocks])
    return ""


def _typed(block: str) -> str:
    if block.startswith(_PROJECT_RULES):
        return ""
    if block.startswith(_IDE_CONTEXT):
        block = block.split(_IDE_REQUEST, 1)[-1]
    return without_elements(block, _INJECTED)
