"""What Claude Code sends to a hook, and what it takes back."""

import re

import msgspec

from abhi.errors import WaggleError
from abhi.interop.readers.dialogue import RECALLED_TAG
from waggle_cli.render.text import one_line

MAX_ANSWER = 10_000  # Claude Code puts a longer text in a file, and shows only its start
MAX_EVENT_BYTES = 64 * 2**20
# Any closing tag, and the opening of those that frame a prompt, such as waggle-memory and system-reminder.
_FRAMING_TAG = re.compile(r"<(?=\s*(?:/|\w+[-_:]))")


class HookEvent(msgspec.Struct, frozen=True):
    session_id: str | None = None
    transcript_path: str | None = None
    cwd: str | None = None
    prompt: str | None = None
    last_assistant_message: str | None = None


def event_from(raw: bytes) -> HookEvent:
    import json  # JavaScript writes half a surrogate pair where it cuts a text, and msgspec would refuse the event

    if len(raw) > MAX_EVENT_BYTES:
        raise WaggleError(f"the hook's input is over the limit of {MAX_EVENT_BYTES // 2**20} MB")
    try:
        return msgspec.convert(json.loads(raw), HookEvent)
    except (ValueError, msgspec.ValidationError):
        raise WaggleError("the hook's input is not the JSON object that Claude Code sends") from None


def answer(event_name: str, text: str) -> bytes:
    """Recalled text as context, inside an element that it cannot close. Its last lines go if it is too long."""
    lines = [_FRAMING_TAG.sub("&lt;", one_line(line)) for line in text.splitlines()]
    while lines:
        context = "\n".join([f"<{RECALLED_TAG}>", *lines, f"</{RECALLED_TAG}>"])
        data = msgspec.json.encode({"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": context}})
        if len(data) < MAX_ANSWER:
            return data
        lines.pop()
    return b""
