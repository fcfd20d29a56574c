"""Finding records by their terms, through a GIN index."""

from collections.abc import Sequence
from typing import Any

from abhi.recall.index import Kind, Scope
from abhi.store.index_writer import required_terms


def having(kind: Kind, any_of: Sequence[str], scope: Scope) -> tuple[str, dict[str, Any]]:
    """A query for the `seq` of the scope's records that have one of the terms, and its values."""
    values = {f"terms{number}": terms for number, terms in enumerate(required_terms(any_of, scope))}
    tests = " AND ".join(f"string_to_array(terms, ' ') && :{name}" for name in values)
    # Materialized, or a LIMIT outside makes the planner walk the whole table in order for a term that is rare.
    found = f"WITH found AS MATERIALIZED (SELECT rowid AS seq FROM search_{kind}_terms WHERE {tests})"
    return f"{found} SELECT seq FROM found", values
