"""A statement cut into words, with what grammar alone tells about each."""

import functools
import itertools
import re
import unicodedata
from dataclasses import dataclass

from abhi.contradictions import lexicon
from abhi.contradictions.quantities import Quantity, compare, find_quantities

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0900-\u0963"
_LETTER = rf"(?:[^\W{_UNSPACED}]|[{_MARKS}])"
_TOKEN = re.compile(rf"[{_UNSPACED}]|{_LETTER}+(?:[./]{_LETTER}+)*[+#]*|[,;:(—]")
_CONTRACTIONS = [
    (re.compile(pattern, re.IGNORECASE), expansion)
    for pattern, expansion in {
        r"\bcan'?t stand\b": "hate",
        r"\bcan'?t\b|\bcannot\b": "can not",
        r"\bwon'?t\b": "will not",
        r"\b(do|does|did|is|are|was|were|has|have|had|should|would|could|must)n'?t\b": r"\1 not",
        r"\blet's\b": "lets",
        r"'m\b": " am",
        r"'re\b": " are",
        r"'ve\b": " have",
        r"'ll\b|'d\b": " will",
        r"\b(it|that|there|he|she)'s\b": r"\1 is",
        r"\b(?:ne |n')(\w+) plus\b": r"\1 pas",
        r"\b[nld]'": "",
        r"\bcheck[- ](in|out)\b": r"check\1",
        r"^(?:no|nope|actually no), ": "actually, ",
    }.items()
]
_REASON = re.compile(r",? (?:because(?! of)|since (?:it|they|we|the)|so that|as it|due to)\b.*", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z][a-z]\.)(?<!\b\w\.)\s+(?=[^a-z\d])|(?<=[。！？])(?=.)|\s*\n\s*")
_LONGEST_TEXT = 800  # characters
_CLAUSE_ENDS = frozenset({",", ";", "(", "—", "but", "and", "so"})


@dataclass(slots=True)
class Word:
    text: str  # as written
    lower: str
    stem: str
    start: int
    quantity: Quantity | None = None
    is_content: bool = False  # it says what the statement is about, unlike "the", "not" and "switched"
    is_name: bool = False
    is_denied: bool = False  # in a clause that is negated, or that removes something
    is_former: bool = False  # given up for something else, like the X of "from X to Y"
    is_possessed: bool = False  # like "wife" in "the keeper's wife"
    preposition: str = ""  # the one that governs it


@dataclass(slots=True)
class ParsedStatement:
    text: str  # with contractions spelled out, and without its reason
    lower: str
    words: list[Word]
    content: list[int]  # the places of the content words
    negates: bool
    removes: bool
    changes: bool

    @property
    def denies(self) -> bool:
        return self.negates != self.removes


def closest_sentences(first: str, second: str) -> tuple[ParsedStatement, ParsedStatement] | None:
    """One sentence of each text: the two that share the most words. None if a text states nothing to compare."""

    def overlap(pair: tuple[ParsedStatement, ParsedStatement]) -> float:
        ours, theirs = ({side.words[place].stem for place in side.content} for side in pair)
        return len(ours & theirs) / len(ours | theirs)

    return max(itertools.product(statements(first), statements(second)), key=overlap, default=None)


def statements(text: str) -> list[ParsedStatement]:
    """The sentences of a text, less its questions. A document has none: it is not a statement."""
    sentences = _SENTENCE_END.split(text.strip()) if len(text) <= _LONGEST_TEXT else []
    parsed = (parse(sentence) for sentence in sentences if not sentence.endswith(("?", "？")))
    return [statement for statement in parsed if statement.content]


@functools.lru_cache(4_000)  # a statement is compared with several others, and nothing changes it once it is made
def parse(text: str) -> ParsedStatement:
    text = " ".join(unicodedata.normalize("NFKC", text).replace("’", "'").split())
    for pattern, expansion in _CONTRACTIONS:
        text = pattern.sub(expansion, text)
    text = _REASON.sub("", text).rstrip(".!。") or text
    lower = "".join(letter.lower()[0] for letter in text)  # of the same length, which `str.lower` does not promise
    words = _cut(text, lower)
    former = [found.span() for found in lexicon.FORMER.finditer(lower)]
    removals = [found.span() for found in lexicon.REMOVAL.finditer(lower) if not _within(found.start(), former)]
    changes = [found.span() for found in lexicon.CHANGE.finditer(lower)]
    for word in words:
        is_cue = word.lower in lexicon.NEGATIONS or _within(word.start, former + removals + changes)
        is_grammar = word.lower in lexicon.FUNCTION_WORDS or not word.lower[0].isalnum()
        word.is_content = bool(word.quantity) or not (is_cue or is_grammar)
    _mark_prepositions(words)
    _mark_former(words, [end for _, end in former], bool(changes))
    negates, removes = _mark_denied(words, former, removals)
    negates = negates or bool(lexicon.NEGATING_ENDINGS.search(lower))
    if removes:
        _drop_comment(words)
    content = [place for place, word in enumerate(words) if word.is_content]
    changed = bool(changes) or any(word.is_former for word in words)
    return ParsedStatement(text, lower, words, content, negates, removes, changed)


def agree(first: Word, second: Word) -> bool | None:
    """True for the same word or amount, False for opposites and unequal amounts, and None if only vectors can tell."""
    if first.quantity and second.quantity:
        return compare(first.quantity, second.quantity)
    if first.stem == second.stem:
        return True
    ours, theirs = lexicon.SCALES.get(first.lower), lexicon.SCALES.get(second.lower)
    if ours and theirs and ours[0] == theirs[0]:
        return ours == theirs
    if second.lower in lexicon.SYNONYMS.get(first.lower, ()):
        return True
    if first.lower.removesuffix("less") == second.stem or second.lower.removesuffix("less") == first.stem:
        return first.lower.endswith("less") == second.lower.endswith("less")
    short, long = sorted((first.stem, second.stem), key=len)
    if len(short) > 3 and long.endswith(short) and long[: -len(short)] in lexicon.NEGATIVE_PREFIXES:
        return False
    return True if len(short) > 3 and long.startswith(short) and long.isalpha() else None


def _within(place: int, spans: list[tuple[int, int]]) -> bool:
    return any(start <= place < end for start, end in spans)


def _cut(text: str, lower: str) -> list[Word]:
    words, rest = [], lower
    for quantity in find_quantities(lower):
        start, end = quantity.start, quantity.end
        words.append(Word(text[start:end], lower[start:end], lower[start:end], start, quantity))
        rest = rest[:start] + " " * (end - start) + rest[end:]
    for found in _TOKEN.finditer(rest):
        written = text[found.start() : found.end()]
        is_name = written[1:] != found[0][1:] or (found.start() > 0 and written != found[0] and written != "I")
        words.append(Word(written, found[0], _stem(found[0]), found.start(), is_name=is_name))
    return sorted(words, key=lambda word: word.start)


def _stem(word: str) -> str:
    word = re.sub(r"(?<=\w\w)ie[sd]$", "y", word)
    word = re.sub(r"(?<=\w{3})(?:ings?|ed|es|(?<!s)s|e|ly)$", "", word)
    return re.sub(r"(?<=\w\w)([a-z])\1$", r"\1", word)


def _drop_comment(words: list[Word]) -> None:
    """In "drop the cache, it kept going stale", what follows the comma is a reason and not a claim."""
    for place, word in enumerate(words):
        if word.lower in (",", ";", "—") and any(one.is_denied and one.is_content for one in words[:place]):
            for later in words[place:]:
                later.is_content = False
            return


def _mark_prepositions(words: list[Word]) -> None:
    for before, word in itertools.pairwise(words):
        word.is_possessed = before.lower in ("s", "his", "her", "their")
    governing = ""
    for word in words:
        if word.lower in lexicon.PREPOSITIONS:
            governing = word.lower
        elif word.lower in _CLAUSE_ENDS or word.lower in lexicon.COPULAS:
            governing = ""
        word.preposition = governing


def _mark_former(words: list[Word], cue_ends: list[int], changes: bool) -> None:
    if changes:
        cue_ends = cue_ends + [word.start + 4 for word in words if word.lower == "from"]
    for end in cue_ends:
        for word in (word for word in words if word.start >= end):
            if word.lower in lexicon.PREPOSITIONS or word.lower in _CLAUSE_ENDS or word.lower == "now":
                break
            word.is_former = word.is_content


def _mark_denied(
    words: list[Word], former: list[tuple[int, int]], removals: list[tuple[int, int]]
) -> tuple[bool, bool]:
    """Mark the words of denied clauses. Returns whether the main clause is negated, and whether it removes."""
    clauses: list[list[Word]] = [[]]
    for word in words:
        if word.lower in _CLAUSE_ENDS | {"without", "with"} and sum(one.is_content for one in clauses[-1]):
            clauses.append([])
        clauses[-1].append(word)
    found = []
    for clause in clauses:
        negates = any(word.lower in lexicon.NEGATIONS and not _within(word.start, former) for word in clause)
        removes = any(_within(word.start, removals) for word in clause)
        found.append((negates, removes))
        for word in clause:
            word.is_denied = negates != removes
    return found[0]
