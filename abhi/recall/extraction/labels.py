"""A short label for a statement or a request: its own words, without the frame that opens it."""

import re

from abhi.recall.extraction import cues
from abhi.recall.extraction.markdown import shortened

LABEL_CHARACTERS = 60
_SHORTEST = 12  # characters; a shorter part of a sentence names nothing
_FRAME = cues.any_of(
    """ok, okay, so, well, yes, yeah, no, hm+, u+m+, great, nice, cool, question(?=:), and, but, also, actually, now,
    please, i think, i feel, i guess, remember that, note that, let's, let us,
    (?:we|i)(?:'ve| have)? (?:decided|agreed) (?:to|that), we should, we'll, we will, we're going to,
    i'd like (?:you |us )?to, i want (?:you )?to, (?:can|could) (?:you|we), i've successfully, i've, from now on,
    going forward, on va, nous avons décidé de, vamos a, hemos decidido, lass uns, давай, решили""",
    "我们决定,请,帮我",
)
_BREAK = re.compile(r"[,;:.?!] |[，；。]| [-–—] | \(| (?:so|because|since|but|which) ")


def label_of(text: str, limit: int = LABEL_CHARACTERS) -> str:
    text = " ".join(text[: 8 * limit].split())
    while (frame := _FRAME.match(text)) and len(rest := text[frame.end() :].lstrip(" ,:，")) >= _SHORTEST // 2:
        if text[frame.end()] in "-'’.":
            break
        text = rest
    if len(text) > limit and (cut := _BREAK.search(cues.without_quotations(text), 2 * _SHORTEST, limit + 2)):
        text = text[: cut.start()]
    text = shortened(text, limit).rstrip(".?!。！？,;: ")
    is_word = text.partition(" ")[0].isalpha() and text.partition(" ")[0].islower()
    return text[0].upper() + text[1:] if is_word else text
