"""Records that a remote holds, and that can no longer go there as they are."""

from pathlib import Path

import pytest
from leaks import add, add_turn, quote, without_a_key

from abhi.model import stand_in
from abhi.model.kinds import NODES
from abhi.workspace.draft import editing, lookup

SHOP = ("--no-encrypt", "--project", "shop")


def stored(site):
    return b"".join(map(without_a_key, site.files()))


def settle(*machines):
    for one in (*machines, *machines):
        one.run("sync")
    assert not any(one.json("sync")[part]["changed"] for one in machines for part in ("pulled", "pushed"))
    assert not any(one.json("show")["conflict_count"] for one in machines)


def quote_home(machine, id):
    """Give the node a quote that may not go. It is unreviewed, so it has no quote version, and needs a stand-in."""
    add_turn(machine, "Zorblax said so.", project="home", session_id="kitchen")
    evidence = [quote("Zorblax said so.", "kitchen")]
    with editing(machine.workspace, "edit") as draft:
        draft.update(lookup(draft.graph, id, NODES), {"evidence_records": evidence, "reviewed": False})


@pytest.fixture
def shared(folder, laptop, desktop):
    """A node that both machines hold."""
    id = add(laptop, "Regrettable.", label="Remark", project="shop")
    folder.init(laptop, *SHOP)
    laptop.run("sync")
    folder.clone(desktop)
    return id


@pytest.mark.parametrize("as_a_stand_in", [False, True])
def test_a_node_made_private_is_named_until_it_is_withdrawn(folder, laptop, desktop, as_a_stand_in):
    id = add(laptop, "Regrettable.", project="shop")
    if as_a_stand_in:
        quote_home(laptop, id)
    folder.init(laptop, *SHOP)
    laptop.run("sync")
    folder.clone(desktop)
    laptop.run("edit", id, "--private")
    assert f"origin still holds 1 private record ({id[:8]})" in laptop.run("sync").out
    settle(laptop, desktop)
    assert desktop.texts() == ["Regrettable."]

    assert laptop.json("remote", "prune", "--withdraw")["pushed"]["still_shared"] == []
    settle(laptop, desktop)
    assert (laptop.texts(), desktop.texts()) == (["Regrettable."], [])
    assert b"Regrettable" not in stored(folder)

    laptop.run("edit", id, "--no-private")
    settle(laptop, desktop)
    assert desktop.texts() == ["Regrettable."]
    assert b"Zorblax" not in stored(folder)


def test_withdrawing_deletes_no_edit_that_this_machine_has_not_seen(shared, laptop, desktop):
    desktop.run("edit", shared, "Theirs.")
    desktop.run("sync")
    laptop.run("edit", shared, "--private")
    assert laptop.json("push", "--withdraw")["pushed"]["still_shared"] == [shared]
    laptop.run("sync", "--withdraw")
    settle(laptop, desktop)
    assert (laptop.texts(), desktop.texts()) == (["Theirs."], [])


@pytest.mark.parametrize("leave", [("--private",), ("--project", "Zorblax")])
def test_a_deletion_reaches_a_node_that_had_left_the_share(shared, folder, laptop, desktop, leave):
    laptop.run("edit", shared, *leave)
    laptop.run("rm", shared)
    settle(laptop, desktop)
    assert desktop.texts() == []
    assert b"Zorblax" not in stored(folder)


def test_a_node_that_gains_a_quote_from_outside_the_view_goes_on_syncing_without_it(shared, folder, laptop, desktop):
    quote_home(laptop, shared)
    laptop.run("edit", shared, "Edited here.", "--tag", "ours")
    laptop.run("link", add(laptop, "Other.", project="shop"), "depends_on", shared)
    settle(laptop, desktop)
    assert desktop.texts() == ["Edited here.", "Other."]
    assert desktop.json("show")["edge_count"] == 1

    desktop.run("edit", shared, "Edited there.", "--untag", "ours")
    laptop.run("edit", shared, "--label", "Retitled")
    settle(desktop, laptop)
    for one in (laptop, desktop):
        node = one.json("show", "--node", shared)
        assert (node["label"], node["content"], node["tags"]) == ("Retitled", "Edited there.", [])
        assert bool(node["evidence_records"]) == (one is laptop)
    assert b"Zorblax" not in stored(folder)


def test_rules_that_guarded_a_remote_apply_from_any_folder(shared, laptop, desktop, monkeypatch):
    Path("work").mkdir()
    Path("work/.abhiignore").write_text("*/*/*salary*\n")
    add(laptop, "My salary.", project="shop")
    for folder in ("work", ".."):
        monkeypatch.chdir(folder)
        assert laptop.json("sync")["pushed"]["ignored"] == 1


@pytest.mark.parametrize("project", ["", "*"])
def test_a_project_that_names_none_makes_no_remote(folder, laptop, project):
    laptop.run("remote", "init", folder.url, "--no-encrypt", "--project", project, code=2)
    assert folder.files() == {}


def test_a_stand_in_that_was_deleted_elsewhere_is_on_the_remote_once(folder, laptop, desktop):
    quote_home(laptop, id := add(laptop, "Regrettable.", project="shop"))
    folder.init(laptop, *SHOP)
    laptop.run("sync")
    folder.clone(desktop)
    desktop.run("rm", stand_in.id_for(id))
    settle(desktop, laptop)
    assert (laptop.texts(), desktop.texts()) == (["Regrettable."], [])
