"""Claude Code's session transcripts. Many lines have the type `user`; few of them are the user speaking."""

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
    "system-reminder",
    "session-start-hook",
    "user-prompt-submit-hook",
    "task-notification",
    "ide_[a-z_]+",
    "local-command-[a-z]+",
    "bash-(?:input|stdout|stderr)",
    "command-(?:name|message|args)",
)
_NOTICES = ("[Request interrupted by user", "Stop hook feedback:")
_NOT_A_PERSON = ("task-notification", "peer", "coordinator")


class _Message(msgspec.Struct):
    content: Any = None
    model: str | None = None


class _Line(msgspec.Struct, rename="camel"):
    type: str | None = None
    uuid: str | None = None
    session_id: str | None = None
    timestamp: Any = None
    cwd: str | None = None
    message: _Message | str | None = None
    attachment: dict[str, Any] | None = None
    origin: Any = None
    is_meta: bool | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None


def read_line(raw: bytes, dialogue: Dialogue, where: str) -> Record | None:
    line = decode(raw, _Line)
    dialogue.agent_id = "claude-code"
    if not dialogue.project:  # later lines follow each `cd`
        dialogue.project, dialogue.folder = project_of(line.cwd), line.cwd or ""
    dialogue.session_id = line.session_id or dialogue.session_id
    if line.is_meta or line.is_compact_summary or line.is_api_error_message:
        return None
    if line.type not in ("user", "assistant") and isinstance(line.message, _Message) and line.message.content:
        return Skipped(UNKNOWN_KIND, where)
    role, text = _spoken(line)
    if not text:
        return None
    if line.is_sidechain:
        return Skipped("message of a subagent", where)
    # A fork copies lines under a new session id, so the session is no part of the key.
    key = line.uuid or f"{dialogue.session_id}:{dialogue.turn_count}"
    return dialogue.add((key, text), role, text, utc_time(line.timestamp))


def _spoken(line: _Line) -> tuple[str, str]:
    message = line.message if isinstance(line.message, _Message) else _Message(line.message)
    attachment = line.attachment or {}
    if line.type == "assistant" and message.model != "<synthetic>":
        blocks = text_blocks(message.content)
        return "assistant", paragraphs([without_elements(block, (RECALLED_TAG,)) for block in blocks])
    if line.type == "user":
        return "user", _typed(message.content, line.origin)
    if attachment.get("type") == "queued_command" and not attachment.get("isMeta"):
        return "user", _typed(attachment.get("prompt"), attachment.get("origin"))
    return "", ""  # what a hook adds arrives as another kind of attachment


def _typed(content: object, origin: object) -> str:
    if isinstance(origin, dict) and origin.get("kind") in _NOT_A_PERSON:
        return ""
    texts = []
    for block in text_blocks(content):
        if block.startswith("<command-") and (arguments := _inside(block, "command-args")):
            texts.append(f"{_inside(block, 'command-name')} {arguments}")  # these are the user's own words
        if not block.startswith(_NOTICES):
            texts.append(without_elements(block, _INJECTED))
    return paragraphs(texts)


def _inside(text: str, tag: str) -> str:
    inner, closed, _ = text.partition(f"<{tag}>")[2].partition(f"</{tag}>")
    return inner if closed else ""
