"""Cut text in any script into search terms, the same way for every database."""

import re
import unicodedata
from functools import lru_cache
from itertools import chain

import Stemmer

MAX_WORD = 64  # a longer run is a hash or a blob, and its start identifies it

_HAN_AND_HANGUL = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af\uac00-\ud7af"
_KANA_AND_SOUTHEAST_ASIAN = (
    "\u3040-\u30ff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u1980-\u19df\u1a20-\u1aaf\ua980-\ua9df"
)
_UNSPACED = _HAN_AND_HANGUL + _KANA_AND_SOUTHEAST_ASIAN
_RUN = re.compile(f"([{_UNSPACED}]+)|([^{_UNSPACED}]+)")
_WORD_BY_ITSELF = re.compile(f"[{_HAN_AND_HANGUL}]")
# Marks that people type or leave out at will: European accents, and Hebrew and Arabic vowel points.
_OPTIONAL_MARK = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670\ufe00-\ufe0f]")
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})
_LANGUAGE_NAME = re.compile(r"\b[A-Za-z]{1,8}(?:\+\+|#)(?![\w+#])")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_STEMMERS = {"LATIN": "english", "CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}

_FUNCTION_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could d did do does for from had has have he her him
    his how i if in is it its ll m may me might my no not of on or our re s she should so some t than that the their
    them then there these they this those to us ve was we were what when where which who whom why will with would you
    your""".split()  # noqa: SIM905
)
# A question says "did buy" where its answer says "bought", and no stemmer joins the two.
_IRREGULAR_FORMS = """become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, draw drew drawn, drive drove driven, eat ate eaten,
    feel felt, find found, fly flew flown, forget forgot forgotten, freeze froze frozen, get got gotten,
    give gave given, go went gone, grow grew grown, hear heard, hide hid hidden, hold held, keep kept, know knew known,
    leave left, lose lost, make made, mean meant, meet met, pay paid, run ran, say said, see saw seen, sell sold,
    send sent, speak spoke spoken, spend spent, take took taken, teach taught, tell told, think thought,
    throw threw thrown, win won, write wrote written"""
_BASE_FORM = {form: forms.split()[0] for forms in _IRREGULAR_FORMS.split(",") for form in forms.split()}


class _Separators(dict[int, str]):
    """A table for `str.translate`. A regular expression's `\\w` would cut Indic and Thai words at each vowel sign."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category[0] in "LMN":
            self[code] = character
        elif category == "So":  # an emoji is a word
            self[code] = f" {character} "
        elif category == "Cf" and character != "\u200b":  # soft hyphens and joiners stand inside words
            self[code] = ""
        else:
            self[code] = " "
        return self[code]


_SEPARATORS = _Separators()


def words(text: str) -> list[str]:
    """The text's words as typed, without punctuation, and then names such as C++ and C#."""
    text = unicodedata.normalize("NFKC", text)
    found = text.translate(_SEPARATORS).split()
    if "++" in text or "#" in text:
        found += _LANGUAGE_NAME.findall(text)
    return found


def terms(text: str) -> list[str]:
    """The distinct terms under which a text is found. None holds a space or a quote."""
    return terms_of(words(text))


def question_terms(text: str) -> list[str]:
    """The terms to look for. Function words count only when the question has nothing else."""
    found = words(text)
    return terms_of([word for word in found if not is_function_word(word)] or found)


def is_function_word(word: str) -> bool:
    """Whether a word carries no topic, as "the" does. One in capitals, such as US or IT, is a name."""
    return word.lower() in _FUNCTION_WORDS and (len(word) == 1 or not word.isupper())


def terms_of(found: list[str]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(map(_word_terms, found))))


@lru_cache(maxsize=50_000)
def _word_terms(word: str) -> tuple[str, ...]:
    found: list[str] = []
    for unspaced, spaced in _RUN.findall(word):
        if unspaced:
            # Without spaces, nothing says where a word ends, so every pair of characters stands for one.
            found += [unspaced[start : start + 2] for start in range(max(1, len(unspaced) - 1))]
            found += _WORD_BY_ITSELF.findall(unspaced)
        else:
            parts = _CAMEL_HUMP.split(spaced) if len(spaced) <= MAX_WORD else []
            found += [_stem(_fold(part[:MAX_WORD])) for part in dict.fromkeys([spaced, *parts])]
    return tuple(filter(None, found))


def _fold(word: str) -> str:
    """Drop case and accents. Cyrillic й keeps its mark: it is a letter of its own, which the stemmer needs."""
    if word.isascii():
        return word.lower()
    pieces = (_OPTIONAL_MARK.sub("", unicodedata.normalize("NFD", piece)) for piece in word.casefold().split("й"))
    return unicodedata.normalize("NFC", "й".join(pieces)).translate(_STROKED)


def _stem(word: str) -> str:
    script = unicodedata.name(word[0], "").partition(" ")[0] if word else ""
    if script not in _STEMMERS:
        return word
    # A stemmer is cheap to make and must not be shared between threads.
    return str(Stemmer.Stemmer(_STEMMERS[script], 0).stemWord(_BASE_FORM.get(word, word)))
