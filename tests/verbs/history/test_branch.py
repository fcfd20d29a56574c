import pytest


@pytest.mark.parametrize("how", [("--both",), ("--text", "Agreed.")], ids=lambda how: how[0])
def test_a_conflict_that_was_resolved_on_a_branch_is_whole_on_the_other(laptop, desktop, how):
    id = laptop.add("The port is 80.")
    laptop.run("commit", "-o", "a.abhi")
    desktop.run("pull", "a.abhi")
    desktop.run("edit", id, "Theirs.")
    desktop.run("commit", "-o", "b.abhi")
    laptop.run("edit", id, "Ours.")
    laptop.run("pull", "b.abhi")
    laptop.run("switch", "-c", "side")
    laptop.run("resolve", id, *how)
    for branch in ("main", "side", "main"):
        laptop.run("switch", branch)
        laptop.run("fsck")
    related = laptop.run("related", id).out
    assert "Ours." in related
    assert "Theirs." in related


def test_main_exists_after_a_switch_before_the_first_commit(laptop):
    laptop.add("An idea.")
    laptop.run("switch", "-c", "side")
    assert [one["name"] for one in laptop.json("branch")["branches"]] == ["main", "side"]
    assert laptop.texts() == ["An idea."]
    laptop.run("switch", "main")
    assert laptop.texts() == []
    laptop.run("merge", "side")
    assert laptop.texts() == ["An idea."]
    laptop.run("fsck")
