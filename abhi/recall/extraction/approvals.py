"""Decisions that the assistant worded and the user made: dialog answers, approved plans, picked options, proposals."""

import re

from abhi.recall.extraction import cues, markdown
from abhi.recall.extraction.classifier import chance_of_design, classify
from abhi.recall.extraction.labels import LABEL_CHARACTERS, label_of
from abhi.recall.extraction.lasting import content_words, is_dangling
from abhi.recall.extraction.statements import Extraction, Source, Statement

_PLAN_CHARACTERS, _OPTION_CHARACTERS, _QUESTION_CHARACTERS = 320, 240, 160
_DESIGN, _SURE_DESIGN = 0.37, 0.75  # how sure the classifier must be that a choice is about the product
_ANSWER = re.compile(r"^Q(?: \((.*?)\))?: (.*)\nA: (.+)(?:\nMeaning: (.*))?", re.MULTILINE)
_OPTION_WORD = r"(?:option|approach|alternative|opci[oó]n|opção|opzione|variante|вариант|方案|选项|案)"
_OPTION = re.compile(rf"^(?:#+ |[-*] )?\**(?:{_OPTION_WORD} ?(\w)\b\W|\(?([1-9a-f])[.)]\**\s)(.*)", re.I | re.M)
_PICK = re.compile(
    rf"""(?:(?:yes|yeah|yep|ok|okay|oui|s[ií]|ja|да|i\ think|let['’]?s|i['’]?d|we['’]?ll|go|with|for|do|try|use|take
    |pick|please|la|el|le|давай|选|用)[\s,.]*){{0,5}}
    (?:{_OPTION_WORD}\ ?)?\(?(?<![a-z])([1-9a-f])
    (?:[.)=]?\s*$|\)\s|吧|で
    |[,.]?\ (?:please|then|for\ now|it\ is|is\ (?:the|fine|good|best)|sounds|because|since)\b)""",
    re.IGNORECASE | re.VERBOSE,
)
_INLINE_OPTION = re.compile(r"(?<=\S) (?=\([a-f]\) )")
_ORDINALS = ("first", "second", "third", "fourth")
_ORDINAL = re.compile(rf"\bthe ({'|'.join(_ORDINALS)})(?: one| option| approach)?", re.IGNORECASE | re.ASCII)
_LIST_TAIL = re.compile(r",? or$|(?<=\.) [^.]{0,60}\?$")
_RECOMMENDED = re.compile(r"\s?\((?:recommended|current)[^()]{0,30}\)|[✅⭐]", re.IGNORECASE)


def from_answers(text: str) -> Extraction:
    """A decision for each answer in a question dialog, unless it only said what to do next."""
    found = []
    for match in _ANSWER.finditer(text):
        header, question, answer, meaning = match.groups()
        is_open = "?" in answer or cues.UNDECIDED.search(answer)
        if not is_open and _is_design(f"{question} {answer}"):
            explained = f"{answer} ({meaning.rstrip('.')})" if meaning else answer
            content = f"{question} {markdown.shortened(explained, _PLAN_CHARACTERS)}"
            label = label_of(header or question)
            found.append(Statement("decision", content, "user_message", *match.span(), label=label))
    return Extraction(tuple(found))


def _is_design(choice: str) -> bool:
    return chance_of_design(choice) >= (_SURE_DESIGN if cues.SESSION_TALK.search(choice) else _DESIGN)


def from_plan(text: str, source: Source) -> Extraction:
    """One decision for an approved plan: its title, and how it opens."""
    title, summary = markdown.plan_summary(text, _PLAN_CHARACTERS)
    if not title:
        return Extraction()
    content, start = ": ".join(filter(None, [title, summary])), max(text.find(title), 0)
    label = markdown.shortened(title, LABEL_CHARACTERS)
    return Extraction((Statement("decision", content, source, start, start + len(title), label=label),))


def from_pick(message: str, response: str) -> Extraction | None:
    """The option that a message such as "b" or "go with 2" picks from the response's last list, with its question."""
    pick = _PICK.match(_ORDINAL.sub(lambda word: str(_ORDINALS.index(word[1].lower()) + 1), message.strip()[:200]))
    if not pick:
        return None
    is_inline = bool(_INLINE_OPTION.search(response))
    response = _INLINE_OPTION.sub("\n", response)  # one character for another, so that spans stay true
    options = [one for one in _OPTION.finditer(response) if (one[1] or one[2]).lower() in "123456789abcdef"]
    options = [one for one in options if not one[3].lstrip("* ").startswith(("is ", "would "))]
    options = [one for one in options if one[1]] or options  # "Option 2" outranks the numbered steps within it
    chosen = next((one for one in reversed(options) if (one[1] or one[2]).lower() == pick[1].lower()), None)
    first = next(
        (one for one in reversed(options) if chosen and one.start() <= chosen.start() and _is_first(one)), None
    )
    if not (chosen and first) or len(options) < 2:
        return None
    end = next((one.start() for one in options if one.start() > chosen.start()), len(response))
    if chosen[2] and not cues.OFFERS_CHOICE.search(
        response[max(first.start() - 200, 0) : first.start()] + response[-300:]
    ):
        return None  # a list of steps or findings
    details = response[chosen.end() : end].partition("\n\n")[0] if response[chosen.end() :][:2] != "\n\n" else ""
    name = _LIST_TAIL.sub("", markdown.plain(_RECOMMENDED.sub("", chosen[3]))).strip(":-–— ")
    option = markdown.opening(f"{name}\n{details}", _OPTION_CHARACTERS)
    subject = _subject(response[: first.start()], is_inline=is_inline)
    named = len(content_words(cues.CHOOSING.sub("", option))) >= (1 if subject else 3)
    content = f"{subject} {option}".strip()
    if not named or name.endswith(("?", ":")) or not _is_design(f"{subject} {name}"):
        return Extraction()
    return Extraction((Statement("decision", content, "previous_response", *chosen.span(), label=label_of(name)),))


def _is_first(option: re.Match[str]) -> bool:
    return (option[1] or option[2]).lower() in "1a"


def _subject(before: str, *, is_inline: bool) -> str:
    """The question or heading that introduces a list of options, if one names what they are about."""
    for line in reversed(markdown.prose_lines(before)[-2:]):
        sentence = re.split(r"(?<=[.!?]) ", markdown.plain(line))[-1]
        introduces = sentence.endswith(("?", "？", ":", "：")) or line.startswith(("#", "**")) or is_inline
        if introduces and content_words(cues.CHOOSING.sub("", sentence)) and len(sentence) <= _QUESTION_CHARACTERS:
            return sentence if sentence.endswith(("?", "？")) else sentence.rstrip(".:：") + ":"
    return ""


def proposed(sentence: str, *, is_closing: bool = True) -> str:
    """What the assistant's sentence proposes, without its "I suggest". It is empty for a chore or a vague offer.

    Only an outright recommendation counts if the sentence is not among the closing ones of its response.
    """
    sentence = markdown.plain(sentence)
    recommends, offers = cues.RECOMMENDING.match(sentence), cues.OFFER.match(sentence)
    frame = recommends or offers
    course = sentence[frame.end() :].lstrip(" :,").rstrip("?") if frame else sentence
    if not is_closing:
        is_proposal = bool(recommends) and not sentence.startswith("We ")
    elif offers:
        is_proposal = bool(cues.ASKS.search(sentence) and cues.CHANGE_OF_COURSE.search(course))
    else:
        is_proposal = bool(recommends) or (classify(sentence)["proposal"] > 0.5)
    claim, *explanation = re.split(" [-–—] ", cues.BECAUSE.split(course)[0])
    claim = "" if explanation and " " not in claim else cues.ORDER.sub("", claim, 1)  # "Optional - it is rarely used"
    is_vague = course.endswith(":") or is_dangling(course) or not content_words(cues.CHOOSING.sub("", claim))
    is_chore = cues.CHORE.match(course) and not cues.CHANGE_OF_COURSE.search(course)
    if not is_proposal or is_vague or is_chore or (not recommends and " or " in course):
        return ""
    return course[0].upper() + course[1:] if course.partition(" ")[0].islower() else course
