"""Whether two statements say the same, so that one of them need not be stored.

Embeddings put "deploy on Fridays" next to "never deploy on Fridays", and no list of negations, numbers, names and
antonyms covers every language. So the test runs the other way: the words must match, in order, but for a short
list of differences that are known to be harmless. Any other difference keeps both statements.
"""

import hashlib
import re
import unicodedata

DEFAULT_THRESHOLD = 0.88
_LONGEST_STATEMENT = 300  # characters; a longer text is the same only as itself

# Signs are tokens too: those of C++, -18 and <=, and the comma of "no, deploy".
_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+|\S")
# Paths, flags, code, units and names that spell a word: 10 Mb is not 10 MB, -r is not -R, IT is not it.
_CASE_MATTERS = re.compile(r"[/\\_`=]|^-|\w\.\w|\d[A-Za-z]|^[a-z]+[A-Z]|^(?:US|IT|WHO)\b")
_OPENER = re.compile(r"^(?:(?:ok|okay|so,|well,|btw|fyi|please|remember that|note that),? )+", re.IGNORECASE)
_FRONTED = re.compile(r"^((?:for|in|on|at|pour|para) [^,.]+), ([^,.]+)\.?$", re.IGNORECASE)
_REWORDINGS = {
    "can'?t|cannot": "can not",
    "won't": "will not",
    "(do|does|did|is|are|was|were|has|have|should|would|could)n'?t": r"\1 not",
    "i'?m": "i am",
    "(we|you|they)'re": r"\1 are",
    "(i|we|you|they)'ve": r"\1 have",
    "(i|we|you|they)'ll": r"\1 will",
    "let's|let us": "lets",
    "(?:am|are) using": "use",
    "is using": "uses",
    "(?:have )?(?:decided to use|decided on|chosen|opted for|settled on)": "chose",
    "(is|are) (?:located|based) in": r"\1 in",
}
_WHOLE_WORDS = r"(?i)(?<!\S)(?:{})(?!\S)"
_REWORDED = re.compile(_WHOLE_WORDS.format("|".join(_REWORDINGS)))  # one search spares most texts all the others


def says_the_same(first: str, second: str, similarity: float, threshold: float = DEFAULT_THRESHOLD) -> bool:
    """Whether either statement can stand for the other. `similarity` is the cosine of their embeddings."""
    return similarity >= threshold and wording_key(first) == wording_key(second)


def wording_key(statement: str) -> str:
    """Equal for statements whose wording differs in harmless ways alone."""
    tokens = _wording(statement) if len(statement) <= _LONGEST_STATEMENT else [statement.strip()]
    return hashlib.blake2b(" ".join(tokens or [statement]).encode(errors="replace"), digest_size=10).hexdigest()


def _wording(statement: str) -> list[str]:
    # NFC and not NFKC, which would turn 10² into 102.
    text = " ".join(unicodedata.normalize("NFC", statement).replace("’", "'").split())
    text = _FRONTED.sub(r"\2 \1", _OPENER.sub("", text))
    text = text.rstrip(".!。！।")
    if _REWORDED.search(text):
        for pattern, replacement in _REWORDINGS.items():
            text = re.sub(_WHOLE_WORDS.format(pattern), replacement, text)
    tokens: list[str] = []
    for place, word in enumerate(text.split()):
        if word == "the" or (word == "The" and not place):
            continue
        follows_number = bool(tokens) and tokens[-1].isdigit()
        if word.isascii() and word.isalpha() and word.islower():  # most words; this spares them two searches
            tokens.append(word)
            continue
        keeps_case = (follows_number and len(word) <= 3) or _CASE_MATTERS.search(word)
        tokens += _TOKEN.findall(word if keeps_case else word.lower())
    return tokens
