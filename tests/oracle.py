"""A model of what users were promised, for the random simulation. It imports nothing of Waggle's.

Every text holds a word that occurs nowhere else. The model knows what each user did to which words (an `Act`), and
which acts each graph has heard of (a `Knowledge`). From that alone it says which words must be in a graph, which must
not, and which may leave a machine. It knows no versions, ids or clocks.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count


@dataclass(frozen=True)
class Knowledge:
    """The acts that a graph or a file surely holds, and those that it may hold. The second set includes the first."""

    sure: frozenset = frozenset()
    possible: frozenset = frozenset()

    def __or__(self, other):
        return Knowledge(self.sure | other.sure, self.possible | other.possible)

    def in_doubt(self):
        return Knowledge(frozenset(), self.possible)


@dataclass(eq=False)
class Act:
    """One change that a user asked for."""

    subject: str  # any word of the records that it changes
    seen: frozenset  # the acts that its graph surely held
    adds: set = field(default_factory=set)
    removes: set = field(default_factory=set)
    may_add: set = field(default_factory=set)
    may_remove: set = field(default_factory=set)
    moves: set = field(default_factory=set)  # into another record, which may be kept back
    purges: str = ""

    def as_knowledge(self):
        return Knowledge(frozenset([self]), frozenset([self]))


@dataclass
class Secrets:
    """The words that one machine's user wants kept there, or gone."""

    private: set = field(default_factory=set)
    ignored: set = field(default_factory=set)
    purged: set = field(default_factory=set)
    ever_kept_back: set = field(default_factory=set)


class Oracle:
    def __init__(self):
        self._numbers = count()
        self._family = {}  # words whose records descend from each other share one set
        self.companions = defaultdict(set)  # words that have stood in one record
        self.copied = set()  # words that a user put in a second record, which a mark on the first does not cover
        self.attached = set()  # words that were added to a node as a tag, or folded into it
        self.said = set()  # words that are only in a conversation
        self.unreviewed = set()

    def new_word(self, beside=None):
        word = f"zq{next(self._numbers)}qz"
        self._family[word] = {word}
        if beside:
            self.relate(word, beside)
        return word

    def relate(self, *words):
        family = set().union(*map(self.family, words))
        self._family |= dict.fromkeys(family, family)

    def family(self, word):
        return self._family[word]

    def saw_together(self, words):
        for word in words:
            self.companions[word] |= words

    def must_hold(self, knowledge):
        """The words that were added, and that nobody has since asked to remove."""
        removers = defaultdict(set)
        for act in knowledge.possible:
            for word in act.removes | act.may_remove | (set() if act in knowledge.sure else act.moves):
                removers[word].add(act)
        purged = set()  # a purge deletes the record that shows its word, with whatever is attached to it
        for word in filter(None, (act.purges for act in knowledge.possible)):
            purged |= self.companions[word] | (self.family(word) & self.attached)
        return {word for act in knowledge.sure for word in act.adds if removers[word] <= act.seen} - purged

    def may_hold(self, knowledge):
        """The words that were added, less those whose removal nobody can have crossed or taken back."""
        added = {word for act in knowledge.possible for word in act.adds | act.may_add}
        for removal in (act for act in knowledge.sure if act.removes):
            family = self.family(removal.subject)
            others = [act for act in knowledge.possible - removal.seen - {removal} if act.subject in family]
            # A machine that has purged a word edits it out of each version that arrives, which can cross a removal.
            is_cleaned = any(
                act.purges in self.companions[word] for act in knowledge.possible for word in removal.removes
            )
            if all(removal in act.seen for act in others) and not is_cleaned:
                added -= removal.removes - {word for act in others for word in act.adds | act.may_add}
        return added

    def must_not_leave(self, secrets, *, for_other_people=False):
        words = (secrets.private | secrets.ignored | secrets.purged) - self.copied
        return words | self.said | self.unreviewed if for_other_people else words

    def sent(self, knowledge, secrets):
        """What a file for the user's own machines carries. Of records that were ever kept back, nothing is sure."""
        sure = (act for act in knowledge.sure if secrets.ever_kept_back.isdisjoint(self.family(act.subject)))
        return Knowledge(frozenset(sure), knowledge.possible)
