"""The reference's query language: `FIND nodes WHERE type='decision' AND content CONTAINS 'redis'`."""

import re
from collections.abc import Callable

from abhi.errors import WaggleError
from abhi.model.kinds import DEFAULTS, NODES
from abhi.model.visible import VisibleRecord

_START = re.compile(r"\s*FIND\s+nodes\b\s*", re.IGNORECASE)
_CONDITION = re.compile(
    r"""(?P<joint>WHERE|AND)\s+(?P<field>\w+)\s*(?P<test>=|CONTAINS)\s*(?P<value>'(?:[^']|'')*'|"(?:[^"]|"")*")\s*""",
    re.IGNORECASE,
)
_SPELLINGS = {"type": "node_type", "tag": "tags"}
_HINT = "write it as: FIND nodes WHERE type='decision' AND content CONTAINS 'text'"


def is_query(text: str) -> bool:
    """In lower case, "find nodes" is also plain English, so there it needs a WHERE."""
    start = _START.match(text)
    return bool(start and ("FIND" in start[0] or re.match(r"WHERE\s+\w+\s*(=|CONTAINS)", text[start.end() :], re.I)))


def parse(query: str) -> Callable[[VisibleRecord], bool]:
    """A test of nodes. CONTAINS and the type ignore letter case, as the reference does."""
    rest = _START.sub("", query.rstrip().removesuffix(";"), count=1)
    tests: list[Callable[[VisibleRecord], bool]] = []
    while rest:
        found = _CONDITION.match(rest)
        if not found or (found["joint"].upper() == "WHERE") != (not tests):
            raise WaggleError(f"cannot read the query at: {rest[:40]}", _HINT)
        field = _SPELLINGS.get(found["field"].lower(), found["field"].lower())
        if field != "id" and field not in DEFAULTS[NODES]:
            raise WaggleError(f"nodes have no field {found['field']}", _HINT)
        quote = found["value"][0]
        tests.append(_test(field, found["test"], found["value"][1:-1].replace(quote * 2, quote)))
        rest = rest[found.end() :]
    return lambda record: all(test(record) for test in tests)


def _test(field: str, operator: str, wanted: str) -> Callable[[VisibleRecord], bool]:
    def holds(record: VisibleRecord) -> bool:
        value = record.id if field == "id" else record.fields.get(field, "")
        texts = [str(item) for item in value] if isinstance(value, list) else [str(value)]
        if operator != "=":
            return any(wanted.casefold() in text.casefold() for text in texts)
        return (wanted.lower() if field == "node_type" else wanted) in texts

    return holds
