"""Letta's agent files (.af): memory blocks become notes, and the visible messages turns."""

from collections.abc import Iterator
from typing import IO, Any

import msgspec

from abhi.errors import WaggleError
from abhi.interop.readers.dialogue import Dialogue, paragraphs, text_blocks
from abhi.interop.readers.json_stream import BrokenValueError, decode, first_byte, whole
from abhi.interop.readers.records import ImportedNode, Record, Skipped, derived_id, utc_time

_AGENT = "letta"
_SYSTEM_EVENTS = ("heartbeat", "system_alert", "login")


class _Block(msgspec.Struct):
    id: str | None = None
    label: str | None = None
    value: str | None = None


class _Function(msgspec.Struct):
    name: str | None = None
    arguments: str | None = None


class _ToolCall(msgspec.Struct):
    function: _Function | None = None


class _Message(msgspec.Struct):
    role: str | None = None
    content: Any = None
    tool_calls: list[_ToolCall] | None = None
    created_at: Any = None


class _Agent(msgspec.Struct):
    name: str | None = None
    block_ids: list[str] | None = None
    memory_blocks: list[_Block] | None = None
    core_memory: list[_Block] | None = None
    messages: list[msgspec.Raw] | None = None


class _File(_Agent):
    """The 2025 layout is one agent at the top level."""

    agents: list[_Agent] | None = None
    blocks: list[_Block] | None = None


def read(stream: IO[bytes], name: str) -> Iterator[Record]:
    raw = whole(stream)
    try:
        if first_byte(raw) == b'"':  # some files are a JSON string that holds the JSON
            raw = decode(raw, str).encode()
        file = decode(raw, _File)
    except BrokenValueError as error:
        raise WaggleError(str(error), "export the agent again") from error

    agents = file.agents or [file]
    owners = {block_id: agent.name or "" for agent in reversed(agents) for block_id in agent.block_ids or []}
    for block in file.blocks or []:
        yield from _note(block, owners.get(block.id or "", ""))
    for agent in agents:
        for block in (agent.memory_blocks or []) + (agent.core_memory or []):
            yield from _note(block, agent.name or "")
        yield from _turns(agent, name)


def _note(block: _Block, agent_name: str) -> Iterator[ImportedNode]:
    label = block.label or "memory"
    if content := (block.value or "").strip():
        yield ImportedNode(
            id=derived_id(_AGENT, agent_name, label, content),  # the file's own ids change with each export
            agent_id=_AGENT,
            label=f"{agent_name}: {label}" if agent_name else label,
            content=content,
            node_type="note",
        )


def _turns(agent: _Agent, name: str) -> Iterator[Record]:
    dialogue = Dialogue(_AGENT, f"{_AGENT}:{agent.name or ''}")
    for number, raw in enumerate(agent.messages or [], 1):
        try:
            message = decode(bytes(raw), _Message)
        except BrokenValueError as error:
            yield Skipped("broken entry", f"{name}, message {number}", str(error))
            continue
        if message.role and (text := _spoken(message)):
            observed_at = utc_time(message.created_at)
            key = (dialogue.session_id, observed_at or str(dialogue.turn_count), message.role, text)
            yield dialogue.add(key, message.role, text, observed_at)


def _spoken(message: _Message) -> str:
    text = paragraphs(text_blocks(message.content))
    if message.role == "user":
        event = _fields(text)
        if event.get("type") == "user_message":
            return paragraphs(text_blocks(event.get("message")))
        return "" if event.get("type") in _SYSTEM_EVENTS else text
    if message.role != "assistant":
        return ""
    if not message.tool_calls:
        return text
    # Beside a tool call, the content is inner monologue.
    functions = [call.function for call in message.tool_calls if call.function]
    sent = [_fields(function.arguments or "") for function in functions if function.name == "send_message"]
    return paragraphs([block for arguments in sent for block in text_blocks(arguments.get("message"))])


def _fields(text: str) -> dict[str, Any]:
    """The fields of text that is a JSON object; none for any other text."""
    try:
        return decode(text.encode(), dict[str, Any])
    except BrokenValueError:
        return {}
