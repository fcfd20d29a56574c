"""project rename and merge: nothing leaks, nothing vanishes, and undo takes them back."""

from pathlib import Path

import pytest

from abhi import memory
from waggle_cli.config import Settings
from waggle_cli.mcp import tools  # noqa: F401 (importing the tools registers them)
from waggle_cli.mcp.registry import TOOLS, Session


@pytest.fixture
def shop(laptop):
    laptop.add("Acme pays late.", "--project", "acme")
    return laptop.add("We use PostgreSQL.", "--project", "shop", "--session-id", "monday")


def join(laptop, desktop, *view):
    laptop.run("remote", "init", "remote", "--no-encrypt", *view)
    laptop.run("sync")
    desktop.run("clone", "remote")


def test_a_rename_keeps_times_and_the_old_name_and_is_undone(laptop, shop, contents):
    before, (node,) = (
        contents(laptop),
        memory.search(laptop.workspace, "PostgreSQL", memory.Where(project="shop")).nodes,
    )
    done = laptop.json("project", "rename", "shop", "store")
    assert done == {"old_name": "shop", "name": "store", "nodes": 1, "turns": 0}
    (hit,) = memory.search(laptop.workspace, "PostgreSQL", memory.Where(project="shop")).nodes
    assert (hit.project, hit.updated_at) == ("store", node.updated_at)
    assert memory.add(laptop.workspace, "Under the old name.", project="shop").project == "store"
    laptop.run("undo")
    laptop.run("undo")
    assert contents(laptop) == before
    assert [one.former_names for one in memory.list_projects(laptop.workspace)] == [[], []]
    laptop.run("fsck")


@pytest.mark.parametrize("view", [[], ["--project", "shop"]])
def test_a_rename_travels_and_meets_what_others_did_meanwhile(laptop, desktop, shop, contents, view):
    doomed = laptop.add("Soon deleted.", "--project", "shop")
    mine = laptop.add("Deleted before the rename.", "--project", "shop")
    join(laptop, desktop, *view)
    laptop.run("rm", mine)
    laptop.run("project", "rename", "shop", "store")
    desktop.add("Pushed meanwhile.", "--project", "shop")
    desktop.run("edit", shop, "We use SQLite.")
    desktop.run("rm", doomed)
    desktop.run("sync")
    desktop.add("Not yet pushed.", "--project", "shop")
    for machine in (laptop, desktop, laptop):
        machine.run("sync")
    for machine in (laptop, desktop):
        found = contents(machine)
        assert found["store"] == ["Not yet pushed.", "Pushed meanwhile.", "We use SQLite."]
        assert "shop" not in found
        assert machine.json("conflicts")["conflicts"] == []
    assert ("acme" in contents(desktop)) == (not view)


def test_an_undone_merge_is_undone_on_other_machines_too(laptop, desktop, shop, contents):
    join(laptop, desktop)
    before = contents(laptop)
    laptop.run("project", "merge", "acme", "shop")
    laptop.run("push")
    desktop.run("sync")
    assert list(contents(desktop)) == ["shop"]
    while laptop.json("undo")["operation"] != "project merge":
        pass
    laptop.run("sync")
    desktop.run("sync")
    assert contents(desktop) == contents(laptop) == before
    assert desktop.json("add", "Later.", "--project", "acme")["project"] == "acme"


def test_a_merge_joins_repositories(laptop, north, south, add_in):
    add_in(laptop, north), add_in(laptop, south)
    laptop.run("project", "merge", "south/backend", "backend")
    assert memory.project_of(laptop.workspace, south) == "backend"
    laptop.run("undo")
    assert memory.project_of(laptop.workspace, south) == "south/backend"


def test_an_assistant_merges_only_with_confirm(laptop, shop):
    session, both = Session(Settings(), laptop.workspace), {"name": "acme", "into": "shop"}
    with pytest.raises(memory.WaggleError, match="wherever 'shop' goes"):
        TOOLS["merge_projects"].call(session, both)
    assert TOOLS["merge_projects"].call(session, both | {"confirm": True}).nodes == 1


def test_a_file_follows_a_rename_but_not_a_merge(laptop, shop, contents):
    laptop.run("commit", "-o", "shop.abhi", "--project", "shop")
    laptop.run("project", "rename", "shop", "store")
    laptop.run("commit", "-o", "shop.abhi")
    assert contents(laptop, "shop.abhi") == {"store": ["We use PostgreSQL."]}
    laptop.run("project", "merge", "store", "acme")
    assert "was merged into 'acme'" in laptop.run("commit", "-o", "shop.abhi", code=2).err
    assert "was merged into 'acme'" in laptop.run("commit", "-o", "new.abhi", "--project", "shop", code=2).err


def test_a_file_for_other_people_keeps_its_unreviewed_nodes_through_a_rename(laptop, shop, contents):
    session = Session(Settings(), laptop.workspace)
    TOOLS["store_node"].call(session, {"content": "An assistant's note.", "project": "shop"})
    laptop.run("commit", "-o", "shop.abhi", "--project", "shop")
    TOOLS["store_node"].call(session, {"content": "Never sent.", "project": "shop"})
    TOOLS["rename_project"].call(session, {"name": "shop", "new_name": "store"})
    laptop.run("commit", "-o", "shop.abhi", "--for", "others")
    assert contents(laptop, "shop.abhi") == {"store": ["An assistant's note.", "We use PostgreSQL."]}


def test_a_remote_for_one_project_does_not_get_what_that_was_merged_into(laptop, desktop, shop):
    join(laptop, desktop, "--project", "shop")
    laptop.run("project", "merge", "shop", "acme")
    assert "was merged into 'acme'" in laptop.run("sync", code=2).err
    desktop.run("sync")
    assert desktop.texts() == ["We use PostgreSQL."]


def test_a_file_cannot_merge_a_project_that_its_writer_never_had(laptop, desktop, shop, contents):
    for name in ("acme", "shop"):
        desktop.add(f"A stranger's {name}.", "--project", name)
    desktop.run("project", "merge", "acme", "shop")
    desktop.run("commit", "-o", "theirs.abhi")
    before = contents(laptop)
    assert "holds none of its records" in laptop.run("pull", "theirs.abhi", code=2).err
    assert contents(laptop) == before
    laptop.run("project", "merge", "acme", "shop")
    laptop.run("pull", "theirs.abhi")
    assert len(contents(laptop)["shop"]) == 4


@pytest.mark.parametrize("rules", ["ac*/\n", "*/*/*\n!shop/*/*\n"])
def test_ignore_rules_follow_a_rename(laptop, shop, rules):
    Path(".abhiignore").write_text(rules)
    laptop.run("project", "rename", "acme", "client")
    laptop.run("project", "rename", "shop", "store")
    laptop.run("commit", "-o", "all.abhi")
    assert laptop.texts("all.abhi") == ["We use PostgreSQL."]
    laptop.run("project", "merge", "client", "store")
    laptop.run("commit", "-o", "store.abhi", "--project", "store")
    assert "Acme pays late." not in laptop.texts("store.abhi")


def test_a_private_node_and_a_conflict_survive_a_rename(laptop, desktop, shop):
    laptop.add("My salary.", "--project", "shop", "--private")
    join(laptop, desktop)
    laptop.run("edit", shop, "We use MySQL.")
    desktop.run("edit", shop, "We use SQLite.")
    desktop.run("sync")
    laptop.run("sync")
    laptop.run("project", "rename", "shop", "store")
    laptop.run("sync")
    desktop.run("sync")
    assert desktop.texts() == ["Acme pays late.", "We use MySQL.", "We use SQLite."]
    assert len(desktop.json("conflicts")["conflicts"]) == 1


def test_importing_again_after_a_rename_adds_nothing(laptop):
    Path("notes.md").write_text("# Deploys\n\nWe deploy on Tuesdays.\n")
    laptop.run("import", "notes.md", "--project", "shop")
    laptop.run("project", "rename", "shop", "store")
    before = laptop.hash
    laptop.run("import", "notes.md", "--project", "store")
    assert laptop.hash == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rename", "shpo", "x"], "did you mean 'shop'?"),
        (["rename", "shop", "acme"], "waggle project merge shop acme"),
        (["rename", "shop", "*"], "cannot be called"),
        (["rename", "shop", "a\nb"], "cannot be called"),
        (["merge", "shop", "shop"], "one project already"),
        (["merge", "*", "shop"], "is not a project"),
    ],
)
def test_a_refusal_changes_nothing(laptop, shop, arguments, message):
    before = laptop.hash
    assert message in laptop.run("project", *arguments, code=2).err
    assert laptop.hash == before


def test_an_unknown_project_gets_a_suggestion(laptop, shop):
    for command in (["search", "sql"], ["context"], ["timeline"], ["topics"], ["export-graphml", "-o", "a.graphml"]):
        assert "did you mean 'shop'?" in laptop.run(*command, "--project", "shpo", code=None).err
    session = Session(Settings(), laptop.workspace)
    assert "did you mean 'shop'?" in TOOLS["query_graph"].call(session, {"query": "sql", "project": "Shop"})["hint"]
    assert "hint" not in TOOLS["prime_context"].call(session, {"project": "shop"})
