"""Whether a clause that reads as a statement will still mean something in another conversation.

Most of what people type to a coding agent is an order, a report on the task in hand or pasted output. There a clause
must be short and said for its own sake, or take a stance, and the classifier must agree that it lasts.
"""

import re

from msgspec import Struct

from abhi.recall.extraction import cues
from abhi.recall.extraction.classifier import chance_of_lasting
from abhi.recall.extraction.sentences import CODE_NAME, Span
from abhi.recall.terms import is_function_word, terms_of, words

_PLAIN_WORDS, _PLAIN_SENTENCES = 15, 4
# How likely to last a clause must be. The more its wording and its setting vouch for it, the less.
_POSSIBLE, _EVEN, _LIKELY, _SURE, _CLEAR, _CERTAIN = 0.2, 0.4, 0.55, 0.7, 0.8, 0.9
_REMINDERS = ("note", "question")  # kinds of which the classifier of what lasts saw no examples
_CHAT_SENTENCES = 8
_LONGEST_WORDS, _NAMING_WORDS, _CLAUSE_WORDS = 60, 2, 3
_UNREAD_CHARACTERS = 40
_UNSPACED = re.compile(f"[{cues.UNSPACED}]")
_NAME_OR_NUMBER = re.compile(r"\d| [A-Z]|^[A-Z]\w+ (?:is|was|has)\b")
_ASIDE = re.compile(r"\([^()]*\)")
_LISTENER = re.compile(r"\byour?\b", re.IGNORECASE)
_OUTPUT = re.compile(
    r"""(?<!\#)\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}\b     # a hash
    | \w[→←]\w | \ {3} | \ @\ | \w\.\w{1,4}:\d                         # columns, a stack frame
    | ^\S+://\S+$ | ^\w+\(\) | ^\w\w+\.[A-Z]                # a bare address, code
    | ^[^\w"'`(¿¡«“*_] | ^\(.*\)$ | ^"[^"]*"\)              # no start of a sentence
    """,
    re.VERBOSE,
)
# Paths, addresses and numbers that mostly belong to the task in hand.
_LOCAL = re.compile(r"/(?:Users|home|tmp|var/folders)/|localhost:\d|\w=\S|(?:^| )@\S+[./]|#\d")
_ADDRESS = re.compile(r"/(?:pull|issues?|commit|runs)/|\w/\w+-\w+-\w")  # of a review, a ticket or a branch
_TRAILS_OFF = re.compile(r"(?:\.{3}|…| :[(|/])$")
_WORDING = re.compile(r'["“][A-Z<]\S* [^"”]+["”]')  # a quoted message or title


class MessageContext(Struct, frozen=True):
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


def context_of(message: str, said: list[Span], *, to_agent: bool) -> MessageContext:
    unread = len(message) - sum(len(one.text) for one in said)
    return MessageContext(
        to_agent=to_agent,
        sentences=len(said),
        has_pasted_text=unread > _UNREAD_CHARACTERS + 4 * len(said),
        is_technical=bool(CODE_NAME.search(message[:5000])),
        is_social="!" in message or bool(cues.SOCIAL.search(message[:5000])),
        is_only_statements=not any(_asks_or_orders(one.text) for one in said),
    )


def _asks_or_orders(text: str) -> bool:
    return bool(cues.ASKS.search(text) or cues.QUESTION.match(text) or cues.ORDER.match(text))


def content_words(text: str) -> list[str]:
    return terms_of([word for word in words(text) if not is_function_word(word)])


def takes_stance(text: str) -> bool:
    """Whether a clause has the words of a rule, a requirement, a choice or a definition."""
    unquoted = cues.QUOTED.sub("x", text)
    return bool(cues.STANCE.search(unquoted) or cues.EVERY_PROJECT.search(unquoted))


def is_lone_sentence(span: Span) -> bool:
    """Whether a message is this one sentence, with its capital and its full stop."""
    text = span.text
    return len(span.message.strip()) == len(text) and text.endswith((".", "。")) and not text[0].islower()


def lasts(span: Span, kind: str, worth: float, setting: MessageContext) -> bool:
    """`kind` and `worth` are the classifier's verdict, and its confidence that the clause is a memory."""
    text = span.text
    if cues.REMEMBER.match(text):
        return True
    if length_in_words(text) > _LONGEST_WORDS or _belongs_to_the_moment(span, setting):
        return False
    chance = chance_of_lasting(text)
    is_short = length_in_words(text) <= _PLAIN_WORDS and not (setting.is_at_work and setting.has_pasted_text)
    is_alone = is_short and setting.sentences == 1
    if cues.EVERY_PROJECT.search(text):
        return True
    if setting.to_agent and _is_for_this_task(span, chance):
        return False
    if is_alone and not setting.is_at_work and not setting.is_social:
        return chance >= _POSSIBLE or kind in _REMINDERS or worth >= _CERTAIN
    if setting.is_social and not setting.is_at_work:
        return _lasts_in_small_talk(text, chance, is_alone=is_alone)
    if takes_stance(text):
        return chance >= _needed_for_stance(span, setting)
    if setting.is_at_work and kind != "note" and _is_order(text):
        return False
    if setting.to_agent:
        return is_short and _is_plain_to_agent(span, kind, worth, chance, setting)
    if is_alone or (is_short and kind in _REMINDERS):
        return True
    if is_short and setting.sentences <= _PLAIN_SENTENCES:
        return worth >= _LIKELY and chance >= (_EVEN if setting.is_only_statements else _LIKELY)
    is_prose = setting.sentences <= _CHAT_SENTENCES and not setting.is_technical
    return worth >= _LIKELY and chance >= (_LIKELY if cues.PERSONAL.search(text) else _SURE if is_prose else 1)


def _is_for_this_task(span: Span, chance: float) -> bool:
    """Whether a clause only thinks aloud, reports on the work, asks for one edit, or rewords a message."""
    text = span.text
    unquoted = cues.QUOTED.sub("x", text)
    if cues.TENTATIVE.search(unquoted) or (_TRAILS_OFF.search(text) and length_in_words(text) > _PLAIN_WORDS // 2):
        return True
    if cues.RULE.search(unquoted):
        return False
    if not takes_stance(text):
        is_deliberate = text.lower().startswith("my ") or (is_lone_sentence(span) and chance >= _EVEN)
        return bool(_ADDRESS.search(text) or (cues.WORK_REPORT.search(unquoted) and not is_deliberate))
    rewords = _WORDING.search(text) and not is_lone_sentence(span)
    return bool(rewords or cues.ONE_EDIT.search(unquoted) or cues.NO_SUBJECT.match(text))


def _needed_for_stance(span: Span, setting: MessageContext) -> float:
    text = span.text
    if setting.sentences == 1 and (cues.RULE.search(text) or is_lone_sentence(span)) and not _is_order(text):
        return _POSSIBLE
    if cues.RULE.search(text):
        return _EVEN
    named = sum(not word.isdecimal() for word in content_words(cues.STANCE.sub("", text)))
    if named < (1 if setting.sentences == 1 or cues.USING.search(text) else _NAMING_WORDS):
        return 1
    if cues.ORDER.match(text):
        return _SURE
    return _EVEN if cues.BECAUSE.match(span.message[span.end : span.end + 40].lstrip(", ")) else _LIKELY


def _lasts_in_small_talk(text: str, chance: float, *, is_alone: bool) -> bool:
    """Among thanks and exclamations, a clause must be about the speaker or name something, or be a standing order."""
    if is_alone or cues.RULE.match(text) or cues.USING.search(text):
        return chance >= (_EVEN if is_alone else _LIKELY)
    is_about_someone = cues.PERSONAL.search(text) or _NAME_OR_NUMBER.search(text) or not text.isascii()
    return chance >= _SURE and bool(is_about_someone) and not _LISTENER.search(text)


def length_in_words(text: str) -> int:
    """Roughly, whatever the script."""
    return len(text.split()) + len(_UNSPACED.findall(text)) // 2


def _belongs_to_the_moment(span: Span, setting: MessageContext) -> bool:
    """Whether a clause is a program's output, small talk, a report on the task, or meaningless by itself."""
    text = cues.QUOTED.sub("x", span.text)
    is_clear = takes_stance(text) and chance_of_lasting(span.text) >= _CLEAR
    if (
        _OUTPUT.search(span.text)
        or is_dangling(text, 2 if is_clear else 3)
        or cues.PRONOUN.match(text)
        or cues.OUTAGE.search(text)
    ):
        return True
    if setting.is_at_work and (cues.QUESTION.match(text) or cues.REQUEST.search(text)):
        return True
    if cues.SOCIAL.search(text) and not cues.RULE.match(text):
        return True
    is_local = _LOCAL.search(span.text) and not is_lone_sentence(span)
    is_report = setting.is_at_work and not is_clear and cues.TASK_IN_HAND.search(_ASIDE.sub("", text))
    return bool(is_local or is_report) and not cues.RULE.search(text)


def _is_order(text: str) -> bool:
    names_enough = cues.USING.match(text) or cues.PERSONAL.match(text)
    return bool(cues.ORDER.match(text) or cues.UNSPACED_REQUEST.search(text)) or (
        length_in_words(text) < 3 and text.isascii() and not names_enough
    )


def _is_plain_to_agent(span: Span, kind: str, worth: float, chance: float, setting: MessageContext) -> bool:
    """Whether a short clause is said for its own sake. Beside an order or a question, only a personal fact is."""
    if is_lone_sentence(span):
        return chance >= _POSSIBLE or kind in _REMINDERS
    if setting.sentences == 1 and setting.is_only_statements:
        return chance >= (_EVEN if kind == "fact" else _LIKELY)
    is_plain = setting.is_only_statements or (kind == "fact" and bool(cues.PERSONAL.match(span.text)))
    is_in_full = span.text.endswith((".", "。")) and not span.text[0].islower()
    is_deliberate = is_in_full or bool(cues.PERSONAL.search(span.text))
    is_brief = setting.sentences <= _PLAIN_SENTENCES and not setting.is_technical
    return is_plain and is_deliberate and is_brief and min(worth, chance) >= _SURE


def stands_alone(reason: str) -> bool:
    """Whether a reason names what it is about, and is more than a report on the task."""
    leans = cues.POINTER.match(reason) or cues.PRONOUN.match(reason) or cues.TASK_IN_HAND.search(reason)
    return not leans and length_in_words(reason) >= _CLAUSE_WORDS


def is_dangling(text: str, naming_words: int = 3) -> bool:
    """Whether a text points at something before it has that many words that could name it."""
    pointer = cues.DANGLING.search(text)
    return pointer is not None and len(content_words(cues.CHOOSING.sub("", text[: pointer.start()]))) < naming_words
