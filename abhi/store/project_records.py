"""Reading the working graph's project records."""

from abhi.model import projects
from abhi.model.kinds import REPOS
from abhi.model.projects import ID_PREFIX, Project
from abhi.store.protocol import Store

_ALL = 1_000_000


def records_in(store: Store) -> dict[str, bytes]:
    """Return the lines of the live project records, by id."""
    return store.graph.lines(REPOS, store.graph.complete(REPOS, ID_PREFIX, _ALL))


def projects_in(store: Store) -> list[Project]:
    return projects.read(records_in(store))
