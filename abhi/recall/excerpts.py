"""Fitting text into a size: counting tokens, and cutting around what was asked for."""

import re
from collections import Counter

from abhi.recall.terms import is_function_word, words

_BYTES_A_TOKEN = 3  # English takes about 4; Chinese, code and ids take about 3
_MAX_WORDS = 32


def tokens(text: str) -> int:
    """An estimate that errs on the high side, and needs no tokenizer."""
    return -(-len(text.encode()) // _BYTES_A_TOKEN)


def within_tokens(text: str, limit: int) -> str:
    if tokens(text) <= limit:
        return text
    return text.encode()[: max(limit - 1, 0) * _BYTES_A_TOKEN].decode(errors="ignore") + "…"


def excerpt(text: str, question: str, length: int) -> str:
    """The text, or the stretch of it that has the most of the question's words, with … where it was cut."""
    if len(text) <= length:
        return text
    step = length // 4
    places: Counter[int] = Counter()
    for word in [word for word in dict.fromkeys(words(question)) if not is_function_word(word)][:_MAX_WORDS]:
        quarters = {found.start() // step for found in re.finditer(re.escape(word), text, re.IGNORECASE)}
        places.update({max(quarter - back, 0) for quarter in quarters for back in (1, 2)})
    start = min(step * min(places, key=lambda place: (-places[place], place), default=0), len(text) - length + 1)
    stretch = "…" + text[start:] if start else text
    return stretch if len(stretch) <= length else stretch[: length - 1] + "…"
