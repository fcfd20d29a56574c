from contextlib import closing
from itertools import count

import postgres
import pytest
from team_server import UNLIMITED, Server

_numbers = count()


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def server(request, tmp_path_factory):
    url = postgres.shared().new_database() if request.param == "postgres" else ""
    with closing(Server(tmp_path_factory.mktemp("server"), url, **UNLIMITED)) as running:
        yield running


@pytest.fixture
def tenant():
    """The id of a tenant that no other test has."""
    return f"team{next(_numbers)}"
