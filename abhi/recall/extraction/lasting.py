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
_SURE, _SURE_TO_AGENT, _CERTAIN = 0.7, 0.75, 0.9  # of a clause whose wording and setting do not vouch for it
_CHAT_SENTENCES = 8
_LONGEST_WORDS = 60
_UNREAD_CHARACTERS = 40
_UNSPACED = re.compile(f"[{cues.UNSPACED}]")
_NAME_OR_NUMBER = re.compile(r"\d| [A-Z]|^[A-Z]\w+ (?:is|was|has)\b")
_OUTPUT = re.compile(
    r"""(?<!\#)\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}\b     # a hash
    | \ {3} | \ @\ | \w\.\w{1,4}:\d                         # columns, a stack frame
    | ^\S+://\S+$ | ^\w+\(\) | ^\w\w+\.[A-Z]                # a bare address, code
    | ^[^\w"'`(¿¡«“*_] | ^\(.*\)$ | ^"[^"]*"\)              # no start of a sentence
    """,
    re.VERBOSE,
)
# Paths, addresses and numbers that mostly belong to the task in hand.
_LOCAL = re.compile(r"/(?:Users|home|tmp|var/folders)/|localhost:\d|\w=\S|(?:^| )@\S+[./]|#\d")


class Setting(Struct, frozen=True):
    """What is known about the message that holds a clause."""

    to_agent: bool  # typed to a coding agent
    sentences: int
    has_pasted_text: bool
    is_technical: bool
    is_social: bool
    is_only_statements: bool  # it has no question and no order

    @property
    def is_at_work(self) -> bool:
        return self.to_agent or self.is_technical


def setting_of(message: str, said: list[Span], *, to_agent: bool) -> Setting:
    unread = len(message) - sum(len(one.text) for one in said)
    return Setting(
        to_agent=to_agent,
        sentences=len(said),
        has_pasted_text=unread > _UNREAD_CHARACTERS + 4 * len(said),
        is_technical=bool(CODE_NAME.search(message[:5000])),
        is_social="!" in message or bool(cues.SOCIAL.search(message[:5000])),
        is_only_statements=not any(cues.ASKS.search(one.text) or cues.ORDER.match(one.text) for one in said),
    )


def content_words(text: str) -> list[str]:
    return terms_of([word for word in words(text) if not is_function_word(word)])


def says_it_lasts(text: str) -> bool:
    """Whether a clause is worded as a rule, a settled choice or a definition."""
    unquoted = cues.QUOTED.sub("x", text)
    return bool(cues.LASTING.search(unquoted) or cues.EVERY_PROJECT.search(unquoted))


def is_lone_sentence(span: Span) -> bool:
    """Whether a message is this one sentence, with its capital and its full stop."""
    text = span.text
    return len(span.message.strip()) == len(text) and text.endswith((".", "。")) and not text[0].islower()


def lasts(span: Span, kind: str, worth: float, setting: Setting) -> bool:
    """`kind` and `worth` are the classifier's verdict, and its confidence that the clause is a memory."""
    text = span.text
    if cues.REMEMBER.match(text):
        return True
    if _length(text) > _LONGEST_WORDS or _belongs_to_the_moment(span, setting):
        return False
    if says_it_lasts(text):
        return True
    if setting.is_at_work and kind != "note" and _is_order(text):
        return False
    is_short = _length(text) <= _PLAIN_WORDS and not (setting.is_at_work and setting.has_pasted_text)
    if setting.to_agent:
        return is_short and _is_plain_to_agent(span, kind, worth, setting)
    if is_short and setting.sentences == 1:
        return True
    if worth < _SURE or (setting.is_social and _is_generality(text)):
        return False
    if is_short and setting.sentences <= _PLAIN_SENTENCES:
        return True
    return bool(cues.PERSONAL.search(text)) or (setting.sentences <= _CHAT_SENTENCES and not setting.is_technical)


def _length(text: str) -> int:
    """In words, roughly, whatever the script."""
    return len(text.split()) + len(_UNSPACED.findall(text)) // 2


def _belongs_to_the_moment(span: Span, setting: Setting) -> bool:
    """Whether a clause is a program's output, small talk, a report on the task, or meaningless by itself."""
    text = cues.QUOTED.sub("x", span.text)
    if _OUTPUT.search(span.text) or is_dangling(text) or cues.PRONOUN.match(text):
        return True
    if cues.SOCIAL.search(text) and not cues.RULE.match(text):
        return True
    is_local = _LOCAL.search(span.text) and not is_lone_sentence(span)
    return bool(is_local or (setting.is_at_work and cues.TASK_IN_HAND.search(text))) and not cues.RULE.search(text)


def _is_order(text: str) -> bool:
    names_enough = cues.USING.match(text) or cues.PERSONAL.match(text)
    return bool(cues.ORDER.match(text)) or (_length(text) < 3 and text.isascii() and not names_enough)


def _is_plain_to_agent(span: Span, kind: str, worth: float, setting: Setting) -> bool:
    """Whether a short clause is said for its own sake. Beside an order or a question, only a clear fact is."""
    if is_lone_sentence(span) or (setting.sentences == 1 and kind == "fact" and setting.is_only_statements):
        return True
    is_clear_fact = kind == "fact" and (worth >= _CERTAIN or bool(cues.PERSONAL.match(span.text)))
    is_brief = setting.sentences <= _PLAIN_SENTENCES
    return is_brief and worth >= _SURE_TO_AGENT and (setting.is_only_statements or is_clear_fact)


def _is_generality(text: str) -> bool:
    """An English sentence with no speaker, name or number in it, such as "Everyone deserves a break"."""
    is_english = any(word in ("the", "is", "are", "had", "was", "that", "of") for word in words(text))
    return is_english and not (cues.PERSONAL.search(text) or _NAME_OR_NUMBER.search(text))


def is_dangling(text: str) -> bool:
    """It points at something before it has named anything that could be meant."""
    pointer = cues.DANGLING.search(text)
    return pointer is not None and len(content_words(cues.CHOOSING.sub("", text[: pointer.start()]))) < 3
