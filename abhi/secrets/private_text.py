"""Finding what a user has asked not to have stored: `<private>` spans, and requests such as "don't remember this"."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal

PLACEHOLDER = "[not stored]"

# this: the message that holds the request. previous: that one, and the exchange before it.
Request = Literal["this", "previous"]

_TAG = re.compile(r"<\s?(/?)\s?private(?:\s[^<>]{0,200})?(?<!/)>", re.IGNORECASE)

_NOT = r"(?:do\s+not|don['’`]?t|never)"
_SAID = r"(?:what\s+i\s+(?:just\s+)?(?:said|wrote|told\s+you)|my\s+(?:last|previous)\s+message)"
_IT = rf"(?:(?:any\s+of\s+)?(?:this|that|it)(?:\s+(?:message|part|bit|one|last\s+(?:message|part|bit)))?|{_SAID})"
_REQUESTS = (
    rf"{_NOT}\s+(?:remember|memori[sz]e)\s+(?:{_IT}|the\s+following|that\s+i\s[^.!?\n]{{1,200}})",
    rf"{_NOT}\s+(?:save|store|keep|put|add|record|commit)\s+{_IT}\s+(?:in|into|to)\s+(?:your\s+)?memory",
    r"forget\s+(?:that\s+)?i\s+(?:just\s+|ever\s+)?(?:said|told\s+you|mentioned)\s+(?:this|that|it)",
    r"(?:(?:this|that)(?:\s+is|\s+was|['’]s)\s+|keep\s+(?:this|that|it)\s+)?off\s+the\s+record",
    r"ne\s+(?:retiens|retenez|m[ée]morisez?)\s+pas\s+(?:[çc]a|ceci|cela)",
    r"ne\s+(?:te\s+souviens|vous\s+souvenez)\s+pas\s+de\s+(?:[çc]a|ceci|cela)",
    r"no\s+(?:recuerdes?|memorices?)\s+(?:esto|eso)|no\s+lo\s+(?:recuerdes|memorices)",
    r"n[ãa]o\s+(?:(?:se\s+)?lembre(?:-se)?\s+d?|memorize\s+)is[st]o",
    r"merke?\s+dir\s+das\s+(?:bitte\s+)?nicht|merken\s+sie\s+sich\s+das\s+(?:bitte\s+)?nicht",
    r"das\s+(?:bitte\s+)?nicht\s+merken",
    r"non\s+(?:ricordar|memorizzar)(?:lo|e\s+(?:questo|ci[òo]))",
    r"onthoud\s+(?:dit|dat)\s+niet",
    r"не\s+запоминай(?:те)?(?:\s+это(?:го)?)?",
    r"[请請]?(?:不要|别|別)(?:记住|記住)(?:[这這那][个個些条條]|[这這那]件事)?",
    r"(?:これ|それ|このこと)?[はを]?(?:覚え|記憶し)ないで(?:ください)?",
    r"(?:이건|이거|이것은|그건)?\s*기억하지\s*(?:마세요|말아\s*줘|마)",
)
_POLITE = r"(?:please|pls|ok|okay|thanks|though|bitte|por\s+favor|per\s+favore|s['’]il\s+(?:te|vous)\s+pla[îi]t)"
_LEAD = rf"(?:{_POLITE}|and|but|so|also|just|oh|wait|actually|sorry|btw|mais|pero|mas|aber|ma|maar|но|пожалуйста)"
_LEADS = rf"(?i)(?:\b{_LEAD}\b[ \t,]*)+\Z"  # as in "oh, and please"
_NEAR = 100  # characters on each side of a request that are read with it
# Every request has one of these, and few other messages do, so most never need the patterns compiled.
_CUES = (
    "remember memor mémor forget record retien retenez souv recuerd lembre merk ricord onthoud "
    "запомин 记住 記 覚え 기억"
)
_BACKWARD = r"\b(?:that|last)\b(?!\s+i\s)"
_BEFORE_A_CLAUSE = ".!?,;:(\n—–-…*。！？，、；：（¡"


def private_spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each `<private>` element. One that is never closed runs to the end of the text.

    A closing tag with no opening one covers all before it. A lone tag in code, such as `List<Private>`, is no mark.
    """
    tags = list(_TAG.finditer(text)) if "<" in text else []
    last_closing = max((tag.start() for tag in tags if tag[1]), default=-1)
    start = end = depth = 0
    for tag in tags:
        before = text[tag.start() - 1 : tag.start()]
        if not tag[1]:
            if tag.start() < last_closing or not (before == "`" or (before.isascii() and before.isalnum())):
                start, depth = start if depth else tag.start(), depth + 1
        elif depth > 1:
            depth -= 1
        elif depth or before != "`":
            yield start if depth else end, tag.end()
            end, depth = tag.end(), 0
    if depth:
        yield start, len(text)


def without_private(text: str, *, keep_lines: bool = False) -> str:
    """The text with the placeholder for each `<private>` element, or with only its line breaks."""
    pieces, done = [], 0
    for start, end in private_spans(text):
        pieces += [text[done:start], "\n" * text.count("\n", start, end) if keep_lines else PLACEHOLDER]
        done = end
    return "".join([*pieces, text[done:]])


def request_in(message: str) -> Request | None:
    """What a user's message asks not to have remembered.

    A request is a whole clause, so "I don't remember this" and "don't remember this function" are none.
    """
    folded = message.lower()
    if not any(cue in folded for cue in _CUES.split()):
        return None
    asked: Request | None = None
    for found in _pattern().finditer(message):
        near = message[max(found.start() - _NEAR, 0) : found.start()].rstrip(" \t")
        before, after = re.sub(_LEADS, "", near).rstrip(" \t"), message[found.end() : found.end() + _NEAR]
        has_subject = re.search(r"(?i)\b(?:i|we|you|they)$", before) and not near.endswith(",")
        if has_subject or (before and before == near and before[-1] not in _BEFORE_A_CLAUSE):
            continue
        opens = found.start() <= _NEAR and not _has_words(before) and not after.lstrip().startswith((":", "："))
        is_alone = not (_has_words(after) or re.search(r"(?i)\bthat\s+i\s", found[0]))
        points_back = is_alone or re.search(_BACKWARD, found[0], re.IGNORECASE)
        if opens and points_back:
            return "previous"
        asked = "previous" if re.search(_SAID, found[0], re.IGNORECASE) else asked or "this"
    return asked


@cache
def _pattern() -> re.Pattern[str]:
    ends_a_clause = r"(?=[ \t]*(?:[.!,;:)\r\n—–…*。！，、；：）]|-\s|$))"
    return re.compile(rf"(?:{'|'.join(_REQUESTS)})(?:\s+{_POLITE})?{ends_a_clause}", re.IGNORECASE)


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, re.sub(rf"\b{_LEAD}\b", "", text, flags=re.IGNORECASE)))


def fields_without_private(value: Any) -> Any:
    """`without_private` for every text in a record's fields."""
    if isinstance(value, dict):
        return {name: fields_without_private(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(fields_without_private, value))
    return without_private(value) if isinstance(value, str) else value
