"""Which words of two statements answer to each other, and the features that the judge reads from that."""

import numpy as np

from abhi.contradictions import lexicon
from abhi.contradictions.quantities import CALENDAR
from abhi.contradictions.roles import SUBJECT, VALUE, Reading
from abhi.contradictions.statement import ParsedStatement, Word, agree
from abhi.recall.embedding import Vectors, unit_rows

_UNRELATED, _SYNONYMOUS = 0.4, 0.8  # cosines of two words
_CUES = (lexicon.ADDITION, lexicon.EXCLUSION, lexicon.HEDGE, lexicon.PAST, lexicon.TASK)
_RELATIONS = (lexicon.MANY_VALUES, lexicon.ONE_VALUE, lexicon.USE)


class Alignment:
    """Matrices have a row for each content word of `first`, and a column for each of `second`."""

    def __init__(self, first: Reading, second: Reading) -> None:
        self.first, self.second = first, second
        agreement = [[agree(ours, theirs) for theirs in second.words] for ours in first.words]
        self.same = np.array([[cell is True for cell in row] for row in agreement])
        self.opposed = np.array([[cell is False for cell in row] for row in agreement])
        self.cosine = first.vectors @ second.vectors.T
        amounts = [_flags(side, "quantity") for side in (first, second)]
        self.amounts = np.outer(*amounts) > 0
        # Two names, or two values, are rivals however alike their vectors are.
        rivals = np.maximum(
            np.outer(_flags(first, "is_name"), _flags(second, "is_name")) * 0.9,
            np.outer(first.roles[:, VALUE], second.roles[:, VALUE]) * 0.7,
        )
        likeness = np.clip((self.cosine - _UNRELATED) / (_SYNONYMOUS - _UNRELATED), 0, 1) * (1 - rivals)
        self.match = np.where(self.same, 1, np.where(self.opposed | (np.add.outer(*amounts) > 0), 0, likeness))
        # How far each word lacks a counterpart, from 0 to 1.
        self.unmatched = (1 - self.match.max(axis=1), 1 - self.match.max(axis=0))
        # The words that the other statement lacks, less those that are given up.
        self.own = (
            ~self.same.any(axis=1) * (1 - _flags(first, "is_former")),
            ~self.same.any(axis=0) * (1 - _flags(second, "is_former")),
        )

    def features(self) -> list[float]:
        first, second = self.first, self.second
        return [
            float(first.meaning @ second.meaning),
            *self._side(first, second, self.unmatched[0], self.own[0], self.match),
            *self._side(second, first, self.unmatched[1], self.own[1], self.match.T),
            *self._roles(),
            *self._polarity(),
            *self._substitution(self.opposed & self.amounts),
            *self._substitution(self.opposed & ~self.amounts),
            *self._substitution(np.outer(first.roles[:, VALUE], second.roles[:, VALUE]) * (0.3 + self.cosine)),
            *self._substitution(np.clip(self.cosine, 0, 1) * ~self.amounts),
            *self._order(),
            *self._slots(),
        ]

    def _side(self, side: Reading, other: Reading, unmatched: Vectors, own: Vectors, match: Vectors) -> list[float]:
        statement, former = side.statement, _flags(side, "is_former")
        lacking = unmatched * (1 - former)
        # Whether the other statement as a whole speaks of the word.
        foreign = lacking * np.clip(1 - 2.5 * (side.vectors @ other.meaning), 0, 1)
        weight = np.clip(side.vectors @ side.meaning, 0.05, 1)
        places = statement.content
        modifies = np.array([*(np.diff(places) == 1) * (1 - unmatched[1:]), 0])
        follows = np.array([0, *(np.diff(places) == 1) * (1 - unmatched[:-1])])
        amounts = _flags(side, "quantity")
        return [
            np.log(len(places)),
            lacking.mean(),
            np.log1p(lacking.sum()),
            np.log1p(own.sum()),
            lacking @ weight / weight.sum(),
            *np.log1p(lacking @ side.roles),
            *np.log1p((1 - unmatched) @ side.roles),
            *(lacking[:, None] * side.roles).max(axis=0),
            *(foreign[:, None] * side.roles).max(axis=0),
            *(own[:, None] * side.roles).max(axis=0),
            (lacking * modifies * (1 - side.roles[:, VALUE])).max(),
            (lacking * follows * (1 - side.roles[:, VALUE])).max(),
            (lacking * _flags(side, "is_name") * (1 - side.roles[:, VALUE])).max(),
            (lacking * _flags(side, "is_name")).max(),
            (lacking * _flags(side, "is_possessed")).max(),
            (lacking * [word.preposition in ("for", "of") for word in side.words]).max(),
            statement.removes and any(agree(cue, word) for cue in _cues(statement) for word in other.words),
            lacking[0],
            lacking[-1],
            min((own * amounts).sum(), 2),
            ((1 - unmatched) * amounts).max(),
            former.max(),
            (former[:, None] * match * (1 - _flags(other, "is_former")) * (1 - _flags(other, "is_denied"))).max(),
            (former[:, None] * match * _flags(other, "is_denied")).max(),
            statement.negates,
            statement.removes,
            statement.changes,
            statement.words[0].lower in ("i", "we"),
            any(word.lower in lexicon.COPULAS for word in statement.words),
            *(bool(cue.search(statement.lower)) for cue in _CUES),
        ]

    def _roles(self) -> list[float]:
        """How alike the subjects, attributes and values are, and whether both sides have their own."""
        first, second = self.first, self.second
        pooled = [unit_rows(side.roles.T @ side.vectors) for side in (first, second)]
        frames = [unit_rows((1 - side.roles[:, VALUE]) @ side.vectors) for side in (first, second)]
        rest = [unit_rows(own @ side.vectors) for side, own in zip((first, second), self.own, strict=True)]
        lacking = [
            (unmatched[:, None] * side.roles).max(axis=0)
            for side, unmatched in zip((first, second), self.unmatched, strict=True)
        ]
        return [
            *(pooled[0] * pooled[1]).sum(axis=1),
            float(frames[0] @ frames[1]),
            float(rest[0] @ rest[1]),
            *np.minimum(*lacking),
            min(unmatched.max() for unmatched in self.unmatched),
            (self.match * np.outer(first.roles[:, SUBJECT], second.roles[:, SUBJECT])).max(),
            (self.match * np.outer(first.roles[:, VALUE], second.roles[:, VALUE])).max(),
        ]

    def _polarity(self) -> list[float]:
        """Whether one statement denies what the other says, and how much of the denial the other covers."""
        denied = [_flags(side, "is_denied") for side in (self.first, self.second)]
        differs = self.first.statement.denies != self.second.statement.denies
        crossed = self.match * (np.not_equal.outer(*denied))
        values = np.add.outer(self.first.roles[:, VALUE], self.second.roles[:, VALUE]) / 2
        found = [differs, self.first.statement.denies and self.second.statement.denies, crossed.max()]
        found.append((crossed * values).max())
        for marks, unmatched, others in zip(denied, self.unmatched, self.unmatched[::-1], strict=True):
            covered = marks @ (1 - unmatched) / max(marks.sum(), 1)
            found += [covered * differs, covered, differs * marks.max() * (1 - (marks * unmatched).max())]
            found.append(differs * marks.max() * (1 - others.mean()))
        return [float(value) for value in found]

    def _rival_words(self, fitness: Vectors) -> tuple[int, int] | None:
        """The two words, each missing from the other statement, that fit best."""
        fitness = fitness * np.outer(*self.own)
        row, column = np.unravel_index(fitness.argmax(), fitness.shape)
        return (int(row), int(column)) if fitness[row, column] > 0 else None

    def _substitution(self, fitness: Vectors) -> list[float]:
        """Whether the best two rival words stand in the same slot, and how much else differs."""
        found = self._rival_words(fitness)
        if found is None:
            return [0.0] * 18
        row, column = found
        ours, theirs = self.first.words[row], self.second.words[column]
        relations = ["in" if word.preposition in ("on", "at", "under") else word.preposition for word in (ours, theirs)]
        rest = [np.delete(unmatched, at) for unmatched, at in zip(self.unmatched, found, strict=True)]
        worst = sorted(float(side.max(initial=0)) for side in rest)
        beside = [
            self.match[row + step, column + step]
            if 0 <= row + step < len(self.first.words) and 0 <= column + step < len(self.second.words)
            else 0.5
            for step in (-1, 1)
        ]
        return [
            1,
            float(fitness[row, column]),
            float(self.cosine[row, column]),
            *(self.first.roles[row] + self.second.roles[column]) / 2,
            min(self.first.roles[row, VALUE], self.second.roles[column, VALUE]),
            *worst,
            np.log1p(sum(side.sum() for side in rest)),
            *beside,
            bool(relations[0]) and relations[0] == relations[1],
            all(relations) and relations[0] != relations[1],
            (ours.is_name + theirs.is_name) / 2,
            bool(ours.quantity) != bool(theirs.quantity),
            bool(ours.quantity and ours.quantity.kind in CALENDAR),
            self.first.statement.denies != self.second.statement.denies,
        ]

    def _slots(self) -> list[float]:
        """Whether the relation has room for one value, and whether both values are of a kind and in like places."""
        sides = (self.first, self.second)
        found = [sum(bool(cue.search(side.statement.lower)) for side in sides) for cue in _RELATIONS]
        kinds = [
            {word.quantity.kind for word, own in zip(side.words, owned, strict=True) if own and word.quantity}
            for side, owned in zip(sides, self.own, strict=True)
        ]
        rival_amounts = (self.opposed & self.amounts) * np.outer(*self.own)
        counted = [
            self.match[row + 1, column + 1]
            for row, column in np.argwhere(rival_amounts[:-1, :-1])
            if self.first.words[row].stem != self.second.words[column].stem
            and self.first.statement.content[row + 1] == self.first.statement.content[row] + 1
            and self.second.statement.content[column + 1] == self.second.statement.content[column] + 1
        ]
        values = [int((side.roles[:, VALUE] * (0.2 + own)).argmax()) for side, own in zip(sides, self.own, strict=True)]
        ours, theirs = (side.words[place] for side, place in zip(sides, values, strict=True))
        speaker = [side.statement.words[0].lower in ("i", "we") for side in sides]
        strangers = [
            unmatched[0] * side.roles[0, SUBJECT] for side, unmatched in zip(sides, self.unmatched, strict=True)
        ]
        return [
            *(count == 1 for count in found),
            *(count == 2 for count in found),
            bool(kinds[0]) != bool(kinds[1]),
            bool(kinds[0] and kinds[1]) and not rival_amounts.any(),
            min(rival_amounts.any(axis=1).sum(), rival_amounts.any(axis=0).sum()) > 1,
            max(counted, default=0),
            1 - max(counted, default=1),
            self.cosine[values[0], values[1]] * (1 - self.match[values[0], values[1]]),
            ours.is_name != theirs.is_name,
            ours.is_name and theirs.is_name,
            bool(ours.preposition) != bool(theirs.preposition),
            ours.lower.endswith("ed") != theirs.lower.endswith("ed"),
            max(speaker[0] * strangers[1], speaker[1] * strangers[0]),
            min(strangers),
            sum(owned.sum() for owned in self.own) == 2 and all(owned.any() for owned in self.own),
            sum(map(len, kinds)) > 0 and not (self.amounts & self.same).any() and rival_amounts.any(),
            max((self.own[0][:, None] * self.match).max(), 0) * (1 - self.unmatched[0][values[0]]),
        ]

    def _order(self) -> list[float]:
        """Whether the same words stand in another order, as in "A before B" and "B before A"."""
        shared = self.same.argmax(axis=1)[self.same.any(axis=1)]
        reordered = bool((np.diff(shared) < 0).any())
        grammar = [
            [word.lower for word in side.statement.words if not word.is_content] for side in (self.first, self.second)
        ]
        same_words = not (self.own[0].any() or self.own[1].any())
        same_grammar = grammar[0] == grammar[1]
        opposites = (self.opposed * np.outer(*self.own)).any(axis=1).sum()
        return [reordered, same_words, same_grammar, reordered and same_words and same_grammar, opposites > 1]


def _cues(statement: ParsedStatement) -> list[Word]:
    """The words of removal and change."""
    return [word for word in statement.words if not (word.is_content or word.lower in lexicon.FUNCTION_WORDS)]


def _flags(side: Reading, name: str) -> Vectors:
    return np.array([bool(getattr(word, name)) for word in side.words], dtype=np.float32)
