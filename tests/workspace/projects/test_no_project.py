"""Having no project is not the same as applying to every project."""

import sqlite3
from contextlib import closing

import pytest
from mcp import types
from mcp_client import connected

from abhi import memory


def test_only_what_was_meant_for_every_project_is_recalled_in_another(laptop, north, add_in, context_in):
    assert add_in(laptop, ".", "My rent is due.", "--pin") == ""
    assert add_in(laptop, ".", "Answer in French.", "--project", "*") == "*"
    context = context_in(laptop, north)
    assert "French" in context
    assert "rent" not in context


def test_what_the_first_release_stored_on_purpose_without_a_project_still_applies_everywhere(laptop, north, context_in):
    memory.add(laptop.workspace, "Answer in French.")
    assert memory.observe(laptop.workspace, "I prefer tea to coffee.").stored_nodes
    laptop.workspace.close()
    with closing(sqlite3.connect(laptop.db)) as db, db:
        db.execute("DELETE FROM migration WHERE name LIKE '%-projectless'")
    laptop.add("Added after the upgrade.")
    context = context_in(laptop, north)
    assert "French" in context
    assert "tea" not in context
    assert "upgrade" not in context
    assert laptop.json("undo")["operation"] == "add"


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_server_started_at_home_asks_for_roots(laptop, north, scratch_home, context_in, mode):
    roots = []

    async def list_roots(_context):
        return types.ListRootsResult(roots=[types.Root(uri=folder.as_uri()) for folder in roots])

    client = {"list_roots_callback": list_roots, "mode": mode}
    with connected(laptop, cwd=scratch_home, client_options=client, WAGGLE_STARTUP_MODE="fast") as assistant:
        assert assistant.call("store_node", content="My rent is due.", pinned=True)["project"] == ""
        roots += [scratch_home, north]
        assert assistant.call("store_node", content="North pays late.")["project"] == "backend"
    context = context_in(laptop, north)
    assert "North" in context
    assert "rent" not in context
