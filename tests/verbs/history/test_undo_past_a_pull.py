"""An undone edit stays undone on every machine, even if the pull before it is undone too."""

import pytest


@pytest.fixture
def ids(laptop, desktop):
    """The laptop has just pulled a new node and an edit of another, and has one that the pull did not touch."""
    desktop.run("remote", "init", "folder", "--no-encrypt")
    ids = {"EDITED": desktop.add("Edited 1."), "SAME": desktop.add("Same.")}
    desktop.run("sync")
    laptop.run("clone", "folder")
    desktop.run("edit", ids["EDITED"], "Edited 2.")
    ids["NEW"] = desktop.add("New.")
    desktop.run("sync")
    laptop.run("pull")
    return ids


def undo_through_the_pull(machine):
    while machine.json("undo")["operation"] != "pull":
        pass


@pytest.mark.parametrize("edit", ["rm NEW", "edit NEW Oops.", "edit EDITED Oops.", "rm SAME", "add Oops."])
def test_an_edit_that_was_sent_and_undone_does_not_return(laptop, desktop, ids, edit):
    laptop.run(*(ids.get(word, word) for word in edit.split()))
    laptop.run("sync")
    desktop.run("sync")
    undo_through_the_pull(laptop)
    assert laptop.texts() == ["Edited 1.", "Same."]
    laptop.run("gc", "--keep-days", "0")
    for machine in (laptop, desktop):
        machine.run("sync")
        assert machine.texts() == ["Edited 2.", "New.", "Same."]
    assert laptop.hash == desktop.hash
    laptop.run("fsck")


def test_it_stays_undone_however_often_the_pull_is(laptop, ids):
    for step in (("rm", ids["NEW"]), ("sync",)):
        laptop.run(*step)
    for _ in range(2):
        undo_through_the_pull(laptop)
        laptop.run("pull")
        assert "New." in laptop.texts()


def test_a_purge_reaches_what_was_set_aside(laptop, ids):
    laptop.run("rm", ids["NEW"])
    undo_through_the_pull(laptop)
    laptop.run("purge", ids["NEW"], "--yes")
    assert b"New." not in laptop.db.read_bytes()


@pytest.mark.parametrize("how", [("--both",), ("--text", "Agreed.")], ids=lambda how: how[0])
def test_a_conflict_whose_resolution_was_undone_returns_with_both_sides(laptop, desktop, how):
    id = laptop.add("Base.")
    laptop.run("commit", "-o", "a.abhi")
    desktop.run("pull", "a.abhi")
    desktop.run("edit", id, "Theirs.")
    desktop.run("commit", "-o", "b.abhi")
    for step in (("edit", id, "Ours."), ("pull", "b.abhi"), ("resolve", id, *how)):
        laptop.run(*step)
    undo_through_the_pull(laptop)
    assert laptop.texts() == ["Ours."]
    assert "1 conflict" in laptop.run("pull", "b.abhi").out
    assert laptop.texts() == ["Ours.", "Theirs."]
    assert laptop.json("conflicts")["total"] == 1
    laptop.run("fsck")
