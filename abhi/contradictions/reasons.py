"""Where two statements disagree, in their own words. It needs no model, so a reason is never stored."""

import itertools

from abhi.contradictions.statement import ParsedStatement, Word, agree, closest_sentences


def explain(first: str, second: str) -> str:
    """For example "100 against 500 requests a minute". Empty if the words do not show it."""
    pair = closest_sentences(first, second)
    return disagreement(*pair) if pair else ""


def disagreement(first: ParsedStatement, second: ParsedStatement) -> str:
    ours, theirs = _own_words(first, second), _own_words(second, first)
    for old, new, own in ((first, second, theirs), (second, first, ours)):
        given_up = [word for word in new.words if word.is_former and _has_counterpart(word, old)]
        if given_up and own:
            return f"{_phrase(new, own)} replaces {_phrase(new, given_up)}"
    opposed = [(one, other) for one in ours for other in theirs if agree(one, other) is False]
    if first.denies != second.denies and not opposed:
        denier, stater = (first, second) if first.denies else (second, first)
        shared = [word for word in denier.words if word.is_content and _has_counterpart(word, stater)]
        what = f": {_span(denier, shared[0], shared[-1])}" if shared else ""
        return f"one {'ends' if denier.removes else 'denies'} what the other states{what}"
    for one, other in opposed[:1]:
        return f"{one.text} against {_span(second, other, _last_of_unit(second, other, first))}"
    return f"{_phrase(first, ours)} against {_phrase(second, theirs)}" if ours and theirs else ""


def _has_counterpart(word: Word, other: ParsedStatement) -> bool:
    return any(agree(word, other.words[place]) for place in other.content)


def _own_words(statement: ParsedStatement, other: ParsedStatement) -> list[Word]:
    return [
        word for word in statement.words if word.is_content and not (word.is_former or _has_counterpart(word, other))
    ]


def _span(statement: ParsedStatement, first: Word, last: Word) -> str:
    return statement.text[first.start : last.start + len(last.text)]


def _phrase(statement: ParsedStatement, words: list[Word]) -> str:
    """Of the runs of these words, the likeliest to be the value: the last one with a name or a number, if any has."""
    runs = [list(run) for wanted, run in itertools.groupby(statement.words, words.__contains__) if wanted]
    run = max(reversed(runs), key=lambda run: any(word.is_name or word.quantity for word in run))
    return _span(statement, run[0], run[-1])


def _last_of_unit(statement: ParsedStatement, number: Word, other: ParsedStatement) -> Word:
    """The end of what a number counts in both statements, as in "500 requests a minute"."""
    after = statement.words[statement.words.index(number) + 1 :] if number.quantity else []
    unit = itertools.takewhile(lambda word: word.is_content and _has_counterpart(word, other), after)
    return [number, *unit][-1]
