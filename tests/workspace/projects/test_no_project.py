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
    memory.add(laptop.workspace, "My rent is due.", label="As an assistant names it")
    laptop.workspace.close()
    with closing(sqlite3.connect(laptop.db)) as db, db:
        db.execute("DELETE FROM migration WHERE name LIKE '%-projectless'")
    laptop.add("Added after the upgrade.")
    context = context_in(laptop, north)
    assert "French" in context
    assert "tea" not in context
    assert "rent" not in context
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


def test_memory_under_a_name_alone_stays_with_the_repository_that_has_its_file(
    laptop, north, south, add_in, context_in
):
    memory.add(laptop.workspace, "North pays late.", project="backend")
    memory.commit(laptop.workspace, output=memory.Export(north / "memory.abhi", project="backend"))
    assert add_in(laptop, south) == "south/backend"
    assert "North" not in context_in(laptop, south)
    assert add_in(laptop, north) == "backend"


def test_a_file_in_git_gets_its_own_repositorys_project_and_never_anothers(laptop, north, south, add_in):
    add_in(laptop, north, "North pays late.")
    assert "a project that you have not named" in laptop.run("commit", "-o", south / "memory.abhi", code=2).err
    laptop.run("commit", "-o", north / "memory.abhi")
    add_in(laptop, south, "South pays early.")
    laptop.add("Answer in French.", "--project", "*")
    for folder, text in ((north, "North pays late."), (south, "South pays early.")):
        laptop.run("commit", "-o", folder / "memory.abhi")
        assert laptop.texts(folder / "memory.abhi") == [text]
