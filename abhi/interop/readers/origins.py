"""Telling from its text alone that a prompt was not typed by the user."""

import re

from abhi.model import turn_metadata as keys

PLAN_PROMPT = re.compile(r"(?:Implement the following plan|PLEASE IMPLEMENT THIS PLAN):")
CLAUDE_CODE_PROMPTS = ("<task-notification>", "<teammate-message", "This session is being continued from a previous")
# Each release of Codex injects new kinds of block. They are whole elements, or open with fixed words.
CODEX_BLOCK = re.compile(
    r"<([a-z]+(?:[_ -][a-z]+)+)[ >].*</\1>\s*\Z|Another language model started to solve"
    r"|Warning: (?:apply_patch|The maximum)|The following is the Codex agent history|Continue working toward",
    re.DOTALL,
)


def origin_by_text(agent_id: str, text: str) -> str:
    """The origin of a prompt that was stored without its client's marks. Empty if it may have been typed."""
    if text.startswith(CLAUDE_CODE_PROMPTS) or (agent_id == "codex" and CODEX_BLOCK.match(text)):
        return keys.CLIENT
    return keys.REPLAYED_PLAN if PLAN_PROMPT.match(text) else ""
