"""A change that git has taken back is not published again."""

from pathlib import Path

import pytest
from git_team import FILE, git, record, save, shop  # noqa: F401

from abhi import memory

pytestmark = pytest.mark.usefixtures("shop")
ON_MAIN = ["Backups run nightly.", "The port is 80."]


@pytest.fixture
def ids(laptop, desktop, shop):  # noqa: F811
    """The desktop has proposed an edit, a deletion, a node and an edge on a branch, and the laptop has pulled them."""
    port, backups = laptop.add("The port is 80.", "--label", "Port"), laptop.add("Backups run nightly.")
    save(laptop)
    git("switch", "-qc", "proposal")
    desktop.run("pull", FILE)
    desktop.run("edit", port, "The port is 666.")
    desktop.run("rm", backups)
    new = desktop.add("Tests are optional.")
    desktop.run("link", new, "depends_on", port)
    save(desktop)
    laptop.run("pull", FILE)
    return {"port": port, "backups": backups, "new": new}


def reject():
    git("switch", "-q", "main")
    git("branch", "-qD", "proposal")


def test_a_rejected_branch_stays_out_and_is_named(laptop, ids):
    reject()
    own = laptop.add("Written on main.")
    laptop.run("link", own, "depends_on", ids["new"])
    printed = save(laptop)
    assert laptop.texts(FILE) == [*ON_MAIN, "Written on main."]
    assert all(id[:8] in printed for id in ids.values())
    assert laptop.json("fsck", FILE).items() >= {"valid": True, "edge_count": 0}.items()
    assert "Tests are optional." in laptop.texts()


@pytest.mark.parametrize("view", [(), ("--project", "store")])
def test_a_rename_does_not_publish_what_was_rejected(laptop, ids, view):
    reject()
    laptop.run("project", "rename", "shop", "store")
    save(laptop, *view)
    assert laptop.texts(FILE) == ON_MAIN
    laptop.run("fsck", FILE)


def test_a_teammate_does_not_bring_back_a_reverted_commit(laptop, desktop, ids):
    git("revert", "--no-edit", "HEAD")
    for machine in (laptop, desktop):
        machine.run("pull", FILE)
        assert machine.json("commit", "-o", FILE)["unchanged"]
    assert laptop.texts(FILE) == ON_MAIN


def test_a_flag_sends_one_again_with_its_edges_or_all(laptop, ids):
    reject()
    assert "no change that stays out" in laptop.run("commit", "-o", FILE, "--resend", "nonesuch", code=2).err
    written = laptop.json("commit", "-o", FILE, "--resend", ids["new"][:8])
    assert {one["id"] for one in written["left_out"]} == {ids["port"], ids["backups"]}
    assert (laptop.texts(FILE), written["edge_count"]) == ([ON_MAIN[0], "Tests are optional.", ON_MAIN[1]], 1)
    assert not memory.commit(laptop.workspace, output=memory.Export(FILE, resend=["all"])).written.left_out
    assert laptop.texts(FILE) == laptop.texts()


def test_a_later_edit_goes_unless_it_still_carries_the_rejected_text(laptop, ids):
    reject()
    laptop.run("edit", ids["port"], "--tag", "network")
    save(laptop)
    assert laptop.texts(FILE) == ON_MAIN
    laptop.run("edit", ids["port"], "The port is 443.")
    save(laptop)
    assert laptop.texts(FILE) == [ON_MAIN[0], "The port is 443."]


def test_a_branch_that_is_merged_after_all_leaves_nothing_out(laptop, ids):
    git("switch", "-q", "main")
    git("merge", "-q", "proposal")
    assert laptop.json("commit", "-o", FILE)["left_out"] == []


@pytest.mark.parametrize("options", [("--redact", "optional"), ("--overwrite",), ("--format", "v2")])
def test_no_other_option_lets_it_through(laptop, ids, options):
    reject()
    save(laptop, *options)
    assert laptop.texts(FILE) == ON_MAIN


def test_the_file_s_own_version_does_not_stay_against_a_redaction(laptop, ids):
    reject()
    save(laptop, "--redact", "80|nightly")
    assert laptop.texts(FILE) == []


def test_it_stays_out_of_a_deleted_file_and_of_another_work_tree(laptop, ids):
    git("worktree", "add", "-q", "../other", "main")
    laptop.run("commit", "-o", f"../other/{FILE}")
    assert laptop.texts(f"../other/{FILE}") == ON_MAIN
    git("revert", "--no-edit", "HEAD")
    Path(FILE).unlink()
    laptop.run("commit", "-o", FILE)
    assert laptop.texts(FILE) == ON_MAIN


def test_a_rejected_first_version_of_the_file_stays_out(laptop):
    git("switch", "-qc", "proposal")
    laptop.add("Tests are optional.")
    save(laptop)
    reject()
    laptop.add("Written on main.")
    save(laptop)
    assert laptop.texts(FILE) == ["Written on main."]


def test_a_node_that_went_without_its_quote_stays_out_too(laptop):
    laptop.add("The port is 80.")
    save(laptop)
    memory.add(laptop.workspace, "We use Redis.", project="shop", evidence_records=[{"source_text": "Use Redis."}])
    save(laptop)
    assert "We use Redis." in laptop.texts(FILE)
    git("revert", "--no-edit", "HEAD")
    assert "We use Redis" in laptop.run("commit", "-o", FILE).out
    assert laptop.texts(FILE) == ["The port is 80."]


def test_what_this_machine_took_out_itself_may_return(laptop):
    node = laptop.add("The port is 80.")
    laptop.run("commit", "-o", FILE)
    Path(FILE).unlink()  # git has never had it
    for mark, texts in (("--pin", ["The port is 80."]), ("--private", []), ("--no-private", ["The port is 80."])):
        laptop.run("edit", node, mark)
        save(laptop)
        assert laptop.texts(FILE) == texts
