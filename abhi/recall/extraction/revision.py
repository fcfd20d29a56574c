"""Which earlier memory a statement corrects (`updates`) or reverses (`contradicts`).

An `updates` edge hides the older memory. So it needs a mark of change in the user's own words, and exactly one
memory that fits. Anything less is left alone, or shown as a contradiction, which hides nothing.
"""

import difflib
import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

import msgspec

from abhi.recall.extraction import cues, rivals
from abhi.recall.extraction.sentences import MAX_SENTENCE
from abhi.recall.extraction.statements import Statement

Relationship = Literal["updates", "contradicts"]

_TERM = re.compile(rf"[{cues.UNSPACED}]|\d+(?:[.,:]\d+)*|[^\s{cues.UNSPACED}.,;:!?()\"'’`*。、।-]+")
_IGNORED = (cues.INSTEAD_OF, cues.CORRECTION, cues.UPDATE, cues.NEGATION, cues.USING, cues.COPULA, cues.FUNCTION_WORD)
_SWAPS = cues.OPPOSITES | cues.SYNONYMS
_SWAPPED = cues.any_of(",".join(_SWAPS))
_LONGEST_VALUE = 2  # terms


class Candidate(msgspec.Struct, frozen=True):
    """A current memory that the caller found to be near the statement."""

    id: str
    content: str
    just_said: bool = False  # in this conversation, a moment ago


class Revision(msgspec.Struct, frozen=True):
    """An edge from the new statement to the memory `target`."""

    target: str
    relationship: Relationship


class _Term(msgspec.Struct, frozen=True):
    stem: str
    start: int
    end: int


class _Claim(msgspec.Struct, frozen=True):
    """A statement, less the words that do not say what it is about."""

    text: str
    terms: list[_Term]
    negated: bool

    @property
    def stems(self) -> list[str]:
        return [term.stem for term in self.terms]


def find_revisions(statement: Statement, candidates: Sequence[Candidate]) -> list[Revision]:
    """The candidates that `statement` revises. It updates one at most."""
    if statement.type not in ("decision", "preference", "fact"):
        return []
    new = _claim(statement.content)
    found = []
    for candidate in candidates:
        # A longer memory says more than one sentence can replace.
        if len(candidate.content) <= MAX_SENTENCE and not candidate.content.rstrip().endswith(("?", "？")):
            relationship = _relate(new, _claim(candidate.content), statement.follows_correction)
            if relationship:
                found.append(Revision(candidate.id, relationship))
    found = found or [Revision(old.id, "updates") for old in _switched_from(statement, candidates)]
    if sum(revision.relationship == "updates" for revision in found) > 1:
        return [Revision(revision.target, "contradicts") for revision in found]
    return found


def _switched_from(statement: Statement, candidates: Sequence[Candidate]) -> list[Candidate]:
    """The choices that "let's switch to X" gives up: of the same kind as X, or else the one just made."""
    new = _claim(statement.content)
    marked = statement.follows_correction or cues.CORRECTION.search(new.text) or cues.RETHINK.search(new.text)
    if not (marked and _is_one_choice(new)) or cues.ADDITION.search(new.text) or cues.INSTEAD_OF.search(new.text):
        return []
    value = _value(statement.content)
    same_kind, unknown_kind = [], []
    for candidate in candidates:
        old = _claim(candidate.content[:MAX_SENTENCE])
        if not _is_one_choice(old) or _chosen(old) == _chosen(new) or not _purpose(new) <= _purpose(old):
            continue
        old_value = _value(candidate.content)
        if rivals.of(value) and rivals.of(old_value):
            same_kind += [candidate] if rivals.of(value) == rivals.of(old_value) else []
        elif candidate.just_said and _is_name(value) == _is_name(old_value):
            unknown_kind.append(candidate)
    return [candidate for candidate in same_kind if candidate.just_said] or same_kind or unknown_kind


def _is_one_choice(claim: _Claim) -> bool:
    return bool(claim.terms) and not claim.negated and 0 < len(_chosen(claim)) <= _LONGEST_VALUE


def _purpose(claim: _Claim) -> set[str]:
    return set(claim.stems) - set(_chosen(claim))


def _value(content: str) -> str:
    """What a statement of one choice chooses, as it was typed."""
    claim = _claim(content[:MAX_SENTENCE])
    last = claim.terms[len(_chosen(claim)) - 1]
    return unicodedata.normalize("NFKC", content)[claim.terms[0].start : last.end]


def _is_name(value: str) -> bool:
    return value != value.lower() or bool(rivals.of(value))


@functools.lru_cache(maxsize=4096)
def _claim(content: str) -> _Claim:
    text = unicodedata.normalize("NFKC", content).lower()
    opposed = any(word in cues.OPPOSITES for word in _SWAPPED.findall(text))
    text = _SWAPPED.sub(lambda word: _SWAPS.get(word[0], word[0]), text)
    # Neither the "no" of "no, it is 5" nor the "not" of "5, not 4" denies the statement.
    negated = bool(cues.NEGATION.search(cues.INSTEAD_OF.sub(" ", re.sub(r"^\w+,", "", text))))
    bare = text
    for pattern in _IGNORED:
        for word in pattern.finditer(text):
            bare = bare[: word.start()] + " " * len(word[0]) + bare[word.end() :]
    terms = [_Term(_stem(word[0]), *word.span()) for word in _TERM.finditer(bare)]
    return _Claim(text, terms, negated != opposed)


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(?:ing|e[ds]?|s)$", "", word)


def _relate(new: _Claim, old: _Claim, follows_correction: bool) -> Relationship | None:
    if not new.terms or not old.terms:
        return None
    if new.negated != old.negated:
        return "contradicts" if new.stems == old.stems or _gives_up(new, old) else None
    if new.negated or cues.ADDITION.search(new.text):
        return None
    if named := cues.INSTEAD_OF.search(new.text):
        return "updates" if _replaces_by_name(new, old, named.end()) else None
    if _swaps_roles(new, old):
        return "contradicts"
    return _changes_value(new, old, follows_correction or bool(cues.CORRECTION.search(new.text)))


def _chosen(claim: _Claim) -> list[str]:
    """The X of "we use X" or "we use X for Y". Nothing if someone else uses it, or the claim says more."""
    verb = cues.USING.search(claim.text)
    if not verb or claim.terms[0].start < verb.start() or cues.CONJUNCTION.search(claim.text):
        return []
    purpose = cues.PURPOSE.search(claim.text, verb.end())
    return [term.stem for term in claim.terms if not purpose or term.start < purpose.start()]


def _gives_up(new: _Claim, old: _Claim) -> bool:
    """Whether it is "we no longer use X" after "we use X for Y"."""
    return new.negated and new.stems == _chosen(old)


def _swaps_roles(new: _Claim, old: _Claim) -> bool:
    """Whether the two sides of a comparison have changed places."""
    moved = [(ours, theirs) for ours, theirs in zip(new.terms, old.terms, strict=False) if ours.stem != theirs.stem]
    if sorted(new.stems) != sorted(old.stems) or len(moved) != 2:
        return False
    (new_first, old_first), (new_second, old_second) = moved
    between = new.text[new_first.end : new_second.start]
    return between == old.text[old_first.end : old_second.start] and bool(cues.COMPARISON.search(between))


def _replaces_by_name(new: _Claim, old: _Claim, position: int) -> bool:
    """Whether the value named at `position`, as in "instead of X", is what the old claim is about."""
    given_up: list[_Term] = []
    for term in new.terms:
        if term.start >= position and not (given_up and new.text[given_up[-1].end : term.start].strip()):
            given_up.append(term)
    value = [term.stem for term in given_up]
    rest = [term.stem for term in new.terms if term not in given_up]
    old_stems = _without_given_up(old)
    fresh = set(rest) - set(old_stems)
    if not value or not fresh or not set(value) <= set(old_stems):
        return False
    if set(old_stems) <= set(new.stems):
        # "X for tests instead of Y" narrows "we use Y"; it does not end it.
        return bool(cues.PURPOSE.search(old.text)) or not cues.PURPOSE.search(new.text)
    names_one_thing = " ".join(rest) in " ".join(map(_stem, _TERM.findall(new.text))) and len(rest) <= _LONGEST_VALUE
    return value == _chosen(old) and names_one_thing and not cues.PURPOSE.search(new.text)


def _without_given_up(old: _Claim) -> list[str]:
    """The old claim may itself be a replacement. What it gave up is not part of what it holds."""
    named = cues.INSTEAD_OF.search(old.text)
    gone = next((term for term in old.terms if named and term.start >= named.end()), None)
    return [term.stem for term in old.terms if term != gone]


def _changes_value(new: _Claim, old: _Claim, corrects: bool) -> Relationship | None:
    """Two claims that agree but for one value: "the limit is 100", "the limit is now 200"."""
    if len(set(old.stems) ^ set(new.stems)) > 2 * _LONGEST_VALUE:  # most pairs; this spares them the alignment
        return None
    edits = [edit for edit in difflib.SequenceMatcher(None, old.stems, new.stems).get_opcodes() if edit[0] != "equal"]
    if len(edits) != 1 or edits[0][0] != "replace":
        return None
    _, start, old_end, _, end = edits[0]
    if max(old_end, end) - start > _LONGEST_VALUE or len(new.terms) == end - start:
        return None
    lead_in, old_lead_in = _lead_in(new, start), _lead_in(old, start)
    is_tool = bool(cues.USING.search(lead_in) and cues.USING.search(old_lead_in))
    is_subject = cues.COPULA.search(new.text, new.terms[end - 1].end) or (start == 0 and not is_tool)
    is_number = new.stems[start][0].isdigit() and old.stems[start][0].isdigit()
    same_slot = is_number or is_tool or lead_in.split() == old_lead_in.split()
    if is_subject or not same_slot or cues.PURPOSE.search(lead_in):
        return None
    # "The office is in Lyon" has room for one place. "The office is quiet" and "we support French" have room for more.
    states = cues.COPULA.search(lead_in) or cues.MEASURE.search(lead_in)
    holds_one = bool(states and (is_number or cues.PLACE_OR_TIME.search(lead_in)))
    marked = bool(cues.UPDATE.search(new.text))
    if corrects or (marked and (holds_one or is_tool)):
        return "updates"
    return "contradicts" if is_number and (holds_one or marked) else None


def _lead_in(claim: _Claim, place: int) -> str:
    """The words that introduce a term, from the term before it, without marks of change."""
    start = claim.terms[place - 1].start if place else 0
    return cues.UPDATE.sub("", claim.text[start : claim.terms[place].start])
