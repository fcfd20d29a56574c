"""ingest_handoff: store a whole conversation, and write the files with which another assistant can continue it."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from abhi import canonical, times
from abhi.errors import WaggleError
from abhi.interop.readers.dialogue import RECALLED_TAG, paragraphs, text_blocks, without_elements
from abhi.interop.readers.records import utc_time
from abhi.sharing.options import Export, Written
from abhi.verbs.exchange.checkpoint_context import checkpoint
from abhi.verbs.exports.context_bundle import Bundled, Format, Selection, export_bundle
from abhi.verbs.remember.store_turns import LONGEST_TURN, NewTurn, store_turns
from abhi.workspace.projects.names import current_name
from abhi.workspace.workspace import Workspace

_ROLES = {role: role for role in ("user", "assistant", "system", "tool")} | {"human": "user", "ai": "assistant"}
_SHAPE = 'give {"project", "agent_id", "session_id", "messages": [{"role", "content", "timestamp", "message_id"}]}'


class Message(Struct, frozen=True):
    role: str
    content: str | list[object] | None  # text, or typed blocks
    timestamp: str | float | None = None
    message_id: str | int | None = None


class Handoff(Struct, frozen=True):
    messages: list[Message]
    project: str | None = None
    agent_id: str | None = None
    session_id: str | None = None


class HandedOff(Struct, frozen=True, kw_only=True):
    """The result of `ingest_handoff`."""

    project: str
    agent_id: str
    session_id: str
    turns_added: int
    turns_known: int
    turns_empty: int
    nodes_created: int
    nodes_reused: int
    secrets_masked: int
    checkpoint: Written | None  # None if there were no messages
    bundle: Bundled | None  # None too if the checkpoint is encrypted, since a bundle cannot be


def read_handoff(data: bytes) -> Handoff:
    try:
        return msgspec.json.decode(data.decode("utf-8-sig"), type=Handoff)
    except canonical.MALFORMED as error:
        raise WaggleError(f"the input is not a transcript in UTF-8 JSON: {error}", _SHAPE) from None


def ingest_handoff(
    workspace: Workspace, handoff: Handoff, export: Export, *, format: Format = "both", max_nodes: int = 25
) -> HandedOff:
    """Store the new messages. Then write the conversation's checkpoint and a bundle, named after `export.to`."""
    if not isinstance(export.to, str | os.PathLike) or not Path(export.to).name:
        raise WaggleError("a handoff writes several files, so it needs a name for them")
    path = Path(export.to)
    stem = path.stem if path.suffix.lower() in (".abhi", ".md", ".json") else path.name
    project, agent_id = handoff.project or "", handoff.agent_id or ""
    session_id = handoff.session_id or canonical.derived_id("handoff", agent_id, handoff.messages[:1])
    turns = list(_turns(handoff.messages, project, agent_id, session_id))  # their ids keep the name as it was given
    project = current_name(workspace.store, project)
    turns = [replace(turn, project=project) for turn in turns]
    stored = store_turns(workspace, turns, name="handoff")
    written = bundle = None
    if stored.added or stored.known:
        view = replace(export, project=project or None, session_id=session_id)
        written = checkpoint(workspace, replace(view, to=path.with_name(f"{stem}.abhi"))).written
        if written and not written.encrypted:
            to = path.with_name(f"{stem}.json" if format == "json" else f"{stem}.md")
            bundle = export_bundle(workspace, replace(view, to=to), Selection(max_nodes=max_nodes), format=format)
    return HandedOff(
        project=project,
        agent_id=agent_id,
        session_id=session_id,
        turns_added=stored.added,
        turns_known=stored.known,
        turns_empty=stored.empty,
        nodes_created=stored.nodes_created,
        nodes_reused=stored.nodes_reused,
        secrets_masked=stored.masked,
        checkpoint=written,
        bundle=bundle,
    )


def _turns(messages: list[Message], project: str, agent_id: str, session_id: str) -> Iterator[NewTurn]:
    """Convert messages to turns. One without an id gets one from its text, its time and its number of repeats."""
    repeats: Counter[str] = Counter()
    time = times.now()
    for number, message in enumerate(messages, start=1):
        role = _ROLES.get(message.role.strip().lower())
        text = without_elements(paragraphs(text_blocks(message.content)), (RECALLED_TAG,)).strip()
        stated = utc_time(message.timestamp)
        if role is None:
            raise WaggleError(f"message {number} has the role {message.role!r}", "use user, assistant, system or tool")
        if message.timestamp and not stated:
            raise WaggleError(f"message {number} has the time {message.timestamp!r}", "write it as 2026-03-14T09:30Z")
        if len(text) > LONGEST_TURN:
            raise WaggleError(f"message {number} is longer than {LONGEST_TURN:,} characters", "send it in parts")
        has_id = message.message_id not in (None, "")
        key = canonical.fingerprint(role, text, str(message.message_id) if has_id else stated)
        repeats[key] += not has_id
        time = stated or time
        yield NewTurn(
            id=canonical.derived_id("handoff", project, session_id, key, repeats[key]),
            role=role,
            text=text,
            observed_at=time,
            project=project,
            agent_id=agent_id,
            session_id=session_id,
        )
