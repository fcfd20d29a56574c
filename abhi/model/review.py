"""The reviewed mark: whether a person has added, accepted, edited or pinned a node.

Only reviewed nodes go to other people. A node without the field `reviewed` is reviewed unless it cites the
conversation or document that it was extracted from. So memory from before the mark needs no rewriting, and most
nodes never carry the field.
"""

from abhi.model.kinds import Fields

FIELD = "reviewed"
WORK = "work"  # the type of a note of work, which never goes to other people, reviewed or not

_WORDING = ("content", "label", "node_type", "project")
_LISTS = ("tags", "aliases")


def is_reviewed(node: Fields) -> bool:
    if FIELD in node:
        return node[FIELD] is True
    return not (node.get("evidence_records") or node.get("source_turn_pair_id"))


def marked(node: Fields, *, reviewed: bool) -> Fields:
    """Return the node's fields, changed if necessary so that `is_reviewed` returns `reviewed`."""
    return node if is_reviewed(node) == reviewed else node | {FIELD: reviewed}


def says_more(new: Fields, old: Fields) -> bool:
    """Whether an edit gave a node wording, or a project, that nobody who reviewed `old` has seen."""
    return any(new.get(name, "") != old.get(name, "") for name in _WORDING) or any(
        not set(new.get(name, ())) <= set(old.get(name, ())) for name in _LISTS
    )
