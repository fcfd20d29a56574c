"""Tenants behind a real PgBouncer in transaction mode, where each transaction may get another connection."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import postgres
import psycopg
import pytest
from team_server import UNLIMITED, Server

from abhi import memory


@pytest.fixture(scope="module")
def pooled(tmp_path_factory):
    with (
        postgres.pgbouncer(postgres.shared().new_database()) as url,
        closing(Server(tmp_path_factory.mktemp("pooled"), url, **UNLIMITED)) as server,
    ):
        yield server


def contents(caller):
    return sorted(node["content"] for node in caller.call("aggregate_graph")["nodes"])


def test_tenants_that_share_connections_stay_apart(pooled):
    callers = {tenant: pooled.key(tenant) for tenant in ("north", "south")}

    def store_and_search(tenant, number):
        callers[tenant].call("store_node", content=f"Depot {number} is in the {tenant}")
        assert all(tenant in node["content"] for node in callers[tenant].call("query_graph", query="depot")["nodes"])

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(store_and_search, [*callers] * 8, range(16)))
    with pooled.workspace("north") as workspace:
        memory.gc(workspace)  # VACUUM, the one statement that runs outside a transaction
    for first, (tenant, caller) in enumerate(callers.items()):
        assert contents(caller) == sorted(f"Depot {number} is in the {tenant}" for number in range(first, 16, 2))


def test_a_connection_keeps_nothing_of_a_tenant_and_passes_nothing_on(pooled):
    east, west = pooled.key("east"), pooled.key("west")
    for number in range(6):  # often enough for the driver to prepare statements, if it may
        east.call("store_node", content=f"East {number}")
    left_behind = """SELECT (SELECT count(*) FROM pg_settings WHERE source = 'session' AND name <> 'application_name'),
        (SELECT count(*) FROM pg_prepared_statements), pg_my_temp_schema()::int,
        (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())"""
    with psycopg.connect(pooled.db_url) as one, psycopg.connect(pooled.db_url) as other:
        for connection in (one, other):  # their open transactions hold both of the pool's connections
            assert connection.execute(left_behind).fetchone() == (0, 0, 0, 0)
            connection.execute("SET search_path TO waggle_east")
    west.call("store_node", content="West")
    assert contents(west) == ["West"]
    assert len(contents(east)) == 6
