"""Whether a clause that reads as a statement will still mean something in another conversation.

The classifier is sound on short, plain sentences. Most of what people type to a coding agent is neither: it is an
order, a report on the task in hand or pasted output. There a clause must say in so many words that it lasts.
"""

import re

from msgspec import Struct

from abhi.recall.extraction import cues
from abhi.recall.extraction.sentences import CODE_NAME, Span
from abhi.recall.terms import is_function_word, terms_of, words

_PLAIN_WORDS, _PLAIN_SENTENCES = 15, 4
_CHAT_SENTENCES = 8
_LONGEST_WORDS = 50
_UNSPACED = re.compile(f"[{cues.UNSPACED}]")
_OUTPUT = re.compile(
    r"""\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}\b | \ {3} | ^\S+://\S+$ | /(?:Users|home|tmp|var/folders)/ | localhost:\d
    | ^[^\w"'`(¿¡«“*_] | \w=\S | \ @\ | (?:^|\ )@\S+[./] | \w\.\w{1,4}:\d | \#\d""",
    re.VERBOSE,
)


class Setting(Struct, frozen=True):
    """What is known about the message that holds a clause."""

    to_agent: bool  # typed to a coding agent
    sentences: int
    has_pasted_text: bool
    is_technical: bool


def setting_of(message: str, said: list[Span], *, to_agent: bool) -> Setting:
    unread = len(message) - sum(len(one.text) for one in said)
    return Setting(to_agent, len(said), unread > 40 + 4 * len(said), bool(CODE_NAME.search(message[:5000])))


def content_words(text: str) -> list[str]:
    return terms_of([word for word in words(text) if not is_function_word(word)])


def says_it_lasts(text: str) -> bool:
    """Whether a clause is worded as a rule, a settled choice or a definition."""
    unquoted = cues.QUOTED.sub("x", text)
    return bool(cues.LASTING.search(unquoted) or cues.EVERY_PROJECT.search(unquoted))


def lasts(text: str, kind: str, setting: Setting) -> bool:
    length = len(text.split()) + len(_UNSPACED.findall(text)) // 2
    unquoted = cues.QUOTED.sub("x", text)
    if _OUTPUT.search(text) or length > _LONGEST_WORDS or _is_dangling(unquoted):
        return False
    at_work = setting.to_agent or setting.is_technical
    if at_work and cues.TASK_IN_HAND.search(unquoted) and not cues.RULE.search(unquoted):
        return False
    if says_it_lasts(text):
        return True
    if at_work and kind != "note" and (cues.ORDER.match(text) or length < 3):
        return False
    if length <= _PLAIN_WORDS and setting.sentences <= _PLAIN_SENTENCES and not (at_work and setting.has_pasted_text):
        return True
    if at_work:
        return not setting.to_agent and bool(cues.PERSONAL.search(unquoted))
    return setting.sentences <= _CHAT_SENTENCES or bool(cues.PERSONAL.search(unquoted))


def _is_dangling(text: str) -> bool:
    """It points at something before it has named anything that could be meant."""
    pointer = cues.DANGLING.search(text)
    return pointer is not None and len(content_words(cues.CHOOSING.sub("", text[: pointer.start()]))) < 3
