"""What a remote gets, by who reads it."""

import pytest

from abhi import memory
from abhi.remote import registry
from abhi.verbs.sync import clone, remote

SAID = "I prefer to keep quiet about my knee surgery."


def fill(machine):
    """Reviewed nodes in two projects and in none, and a conversation with the node that was extracted from it."""
    machine.add("Orders live in PostgreSQL", "--project", "shop")
    machine.add("Dear diary", "--project", "diary")
    machine.add("Keep answers short", "--project", "*")
    memory.observe(machine.workspace, SAID, "Noted.", project="shop", session_id="s")


def public_key(machine):
    return str(machine.workspace.keys.ring.new())


def pulled(machine):
    machine.run("pull")
    return machine.texts(), machine.json("show")["transcript_count"]


@pytest.mark.parametrize("site", ["file", "folder"], indirect=True)
def test_another_persons_key_gets_the_reviewed_nodes_of_chosen_projects(site, laptop, desktop):
    fill(laptop)
    assert "for other people" in site.init(laptop, "--recipient", public_key(desktop)).out
    assert "Held back 4 nodes of other projects" in laptop.run("push").out
    laptop.run("remote", "set", "--project", "shop")
    report = laptop.run("push").out
    assert all(part in report for part in ("1 unreviewed node", "2 nodes of other projects", "2 conversation turns"))
    assert "for other people" in desktop.run("clone", site.url, *site.options).out
    assert pulled(desktop) == (["Orders live in PostgreSQL"], 0)

    laptop.run("review", "--accept", "--project", "shop")
    laptop.run("push")
    assert len(pulled(desktop)[0]) == 2
    assert "Held back" not in desktop.run("sync").out
    laptop.run("remote", "set", "--for", "me")
    laptop.run("push")
    assert pulled(desktop) == (laptop.texts(), 2)
    assert site.kind != "file" or laptop.json("fsck", site.url)["valid"]


def test_a_project_that_appears_on_the_remote_later_widens_nothing(folder, laptop, desktop):
    fill(laptop)
    folder.init(desktop, "--for", "others")
    desktop.run("remote", "set", "--all-projects")
    desktop.add("Refunds need an approver", "--project", "shop")
    desktop.add("Has no project")
    desktop.run("push")
    laptop.workspace.keys.ring.import_identity(desktop.workspace.keys.ring.identity())
    laptop.run("remote", "add", folder.url)
    desktop.add("Bait", "--project", "diary")
    desktop.run("push")
    assert laptop.json("sync")["pushed"]["unchosen_projects"] == {"*": 1, "diary": 1}
    assert pulled(desktop) == (["Bait", "Has no project", "Orders live in PostgreSQL", "Refunds need an approver"], 0)


def test_a_chosen_project_is_followed_through_a_rename_and_not_into_a_larger_one(folder, laptop, desktop):
    fill(laptop)
    folder.init(laptop, "--for", "others")
    laptop.run("remote", "set", "--project", "shop")
    laptop.run("project", "rename", "shop", "store")
    assert laptop.json("push")["pushed"]["projects"] == ["store"]
    laptop.run("project", "merge", "store", "diary")
    laptop.run("push")
    folder.clone(desktop)
    assert desktop.texts() == ["Orders live in PostgreSQL"]


def test_another_person_is_not_let_into_a_personal_remote_unawares(folder, laptop, desktop):
    fill(laptop)
    folder.init(laptop)
    laptop.run("push")
    stored, key = folder.files(), public_key(desktop)
    assert "conversation turns (2)" in laptop.run("remote", "add-recipient", key, code=2).err
    assert folder.files() == stored
    assert laptop.json("remote", "add-recipient", key, "--force")["for_others"]


def test_a_new_reader_finds_no_text_that_was_replaced_before(folder, laptop, desktop):
    folder.init(laptop, "--for", "others", "--project", "shop")
    node = laptop.add("Said too much", "--project", "shop")
    laptop.run("push")
    first_pack = {name for name in folder.files() if name.endswith(".pack")}
    laptop.run("edit", node, "Said enough")
    laptop.run("push")
    laptop.add("Not pushed", "--project", "shop")
    assert first_pack <= folder.files().keys()
    laptop.run("remote", "add-recipient", public_key(desktop))
    assert not first_pack & folder.files().keys()
    desktop.run("clone", folder.url)
    assert desktop.texts() == ["Said enough"]


@pytest.mark.parametrize("kind", ["folder", "file"])
def test_a_reader_that_another_machine_added_narrows_this_one_until_it_is_vouched_for(
    kind, request, laptop, desktop, machine
):
    site = request.getfixturevalue(kind)
    site.join(laptop, desktop)
    laptop.run("remote", "add-recipient", public_key(machine("third")), "--for", "me")
    fill(desktop)
    assert "remote set origin --for me" in desktop.run("sync").err
    assert pulled(laptop) == ([], 0)
    desktop.run("remote", "set", "--for", "me")
    desktop.run("sync")
    assert pulled(laptop) == (desktop.texts(), 2)
    assert laptop.json("remote", "list")["remotes"][0]["for_others"] is False


@pytest.mark.parametrize("shared", [False, True])
def test_a_remote_that_was_joined_with_the_first_release_is_judged_by_its_readers(folder, laptop, desktop, shared):
    folder.init(laptop, "--for", "me", *(["--recipient", public_key(desktop)] if shared else []))
    laptop.add("Sent before the upgrade", "--project", "shop")
    laptop.run("push")
    registry.update(laptop.workspace.store, "origin", for_others=None, own_readers=())
    fill(laptop)
    assert laptop.json("push")["pushed"]["projects"] == (["shop"] if shared else ["*", "diary", "shop"])


def test_a_prompt_asks_once_and_offers_the_default(folder, laptop, desktop):
    defaults = []

    def answer_others(default):
        defaults.append(default)
        return True

    assert remote.init_remote(laptop.workspace, folder.url, encrypt=False, for_others=answer_others).for_others
    for _ in range(2):
        clone.clone(desktop.workspace, folder.url, for_others=answer_others)
    assert defaults == [False, True]


def test_joining_for_a_project_limits_the_pull_but_follows_a_node_that_leaves_it(folder, laptop, desktop):
    fill(laptop)
    folder.init(laptop)
    moving = laptop.add("Moves", "--project", "shop")
    laptop.run("push")
    folder.clone(desktop, "--project", "shop")
    assert {"Dear diary", "Moves"} & set(desktop.texts()) == {"Moves"}
    laptop.run("edit", moving, "Has moved", "--project", "diary")
    laptop.run("push")
    assert {"Dear diary", "Moves", "Has moved"} & set(pulled(desktop)[0]) == {"Has moved"}
