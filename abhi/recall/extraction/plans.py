"""What an approved plan decides, as opposed to the problem that it starts from."""

import re

from abhi.recall.extraction import cues, markdown
from abhi.recall.extraction.sentences import sentences

_CHARACTERS = 320
_SECTION = re.compile(r"^(?:#{2,4} +(.+)|\*\*([^*\n]{1,30})\*\*:?)", re.MULTILINE)
_SOLUTION = cues.any_of(
    "(?:(?:proposed|recommended|chosen|key|design) )?(?:solution|approach|decisions?|design), soluci[oó]n, lösung",
    "方案,方針,解決策",
)
_AIM = cues.any_of("goals?, objective, summary, overview, objectif, objetivo, ziel, цель", "目标,概要,目的")
_CHOOSES = cues.any_of("use, adopt, (?:move|migrate|switch|replace|store|keep)(?= .*\\b(?:to|with|in|as)\\b)")
_ANNOUNCES = cues.any_of("(?:the|this|our) (?:fix|plan|change|solution|approach|goal), we(?: will|'ll| want| decided)")


def decision_of(plan: str) -> tuple[str, str] | None:
    """A plan's title, and the passage that says what will be done. None if neither of them decides anything."""
    title, _ = markdown.plan_summary(plan, _CHARACTERS)
    lines = markdown.prose_lines(plan)
    after_title = next((place + 1 for place, line in enumerate(lines) if title in markdown.plain(line)), 0)
    lead, *parts = _SECTION.split("\n".join(lines[after_title:]))
    names, bodies = [heading or bold for heading, bold in zip(parts[::3], parts[1::3], strict=True)], parts[2::3]
    passages = [body for name, body in zip(names, bodies, strict=True) if _SOLUTION.match(name)]
    if not cues.REPAIR.match(title):
        announced = [one.text for body in bodies[:1] for one in sentences(body, typed=False) if _announces(one.text)]
        aims = [body for name, body in zip(names, bodies, strict=True) if _AIM.match(name)]
        passages = [*announced, *passages, *aims, lead]
    summary = next(filter(None, (markdown.opening(passage, _CHARACTERS) for passage in passages)), "")
    return (title, summary) if title and (summary or _CHOOSES.match(title)) else None


def _announces(sentence: str) -> bool:
    return bool(_ANNOUNCES.match(sentence)) and not sentence.endswith(":")
