"""A purge spares the rewrites of other machines and branches, and tells other machines of itself."""

import subprocess
from pathlib import Path

import pytest
from leaks import add, in_database, in_file, quote

from abhi.model import stand_in

TEXT, CLEAN = "Zorblax pays late.", "A customer pays late."
MATCHING = ("purge", "--matching", "Zorblax", "--yes")


@pytest.fixture
def shared(laptop, desktop):
    id = add(laptop, TEXT, evidence_records=[quote(TEXT, "")])
    laptop.run("remote", "init", "hub", "./hub", "--no-encrypt")
    laptop.run("sync")
    desktop.run("clone", "./hub")
    return id


@pytest.mark.parametrize("first", ["pull", "push"])
@pytest.mark.parametrize("by", ["id", "pattern"])
def test_a_clean_rewrite_survives_a_purge_that_had_not_seen_it(laptop, desktop, shared, by, first):
    desktop.run("edit", shared, CLEAN)
    desktop.run("sync")
    laptop.run(*(MATCHING if by == "pattern" else ("purge", shared, "--yes")))
    laptop.run(first, "hub")
    for machine in (laptop, desktop, laptop):
        machine.run("sync")
    assert laptop.texts() == desktop.texts() == [CLEAN]
    assert laptop.hash == desktop.hash
    laptop.run("resolve", shared, "--text", "Somebody pays late.")
    assert "Somebody pays late." in laptop.texts()
    assert b"Zorblax" not in in_database(laptop)


@pytest.mark.parametrize("rewrite", [False, True])
def test_a_purge_from_a_branch_that_lacks_the_node(laptop, rewrite):
    laptop.add("Open.")
    for step in ("commit", "branch empty"):
        laptop.run(*step.split())
    id = laptop.add(TEXT)
    laptop.run("commit", "-o", "old.abhi")
    laptop.run("edit", id, *([CLEAN] if rewrite else ["--tag", "kept"]))
    laptop.run("switch", "empty")
    assert laptop.json(*MATCHING)["records"] == [{"kind": "nodes", "id": id, "deleted": not rewrite}]
    for step in ("merge main", "switch main", "pull old.abhi"):
        laptop.run(*step.split())
        assert laptop.texts() == [*[CLEAN][:rewrite], "Open."]
    assert b"Zorblax" not in in_database(laptop)


def test_the_clean_side_of_a_conflict_survives(laptop, desktop):
    id = laptop.add(TEXT)
    desktop.run("pull", laptop.db)
    desktop.run("edit", id, CLEAN)
    laptop.run("edit", id, "Zorblax pays very late.")
    laptop.run("pull", desktop.db)
    laptop.run(*MATCHING)
    assert laptop.texts() == [CLEAN]
    assert b"Zorblax" not in in_database(laptop)


@pytest.mark.parametrize("stays", [False, True])
def test_other_machines_are_offered_the_same_purge(laptop, desktop, machine, stays):
    id = laptop.add(TEXT)
    desktop.run("pull", laptop.db)
    if stays:
        laptop.run("edit", id, CLEAN)
    laptop.run(*MATCHING)
    laptop.run("commit", "-o", "out.abhi")
    assert b"Zorblax" not in in_file("out.abhi")
    newcomer = machine("newcomer")
    for one in (desktop, newcomer):
        one.run("pull", "out.abhi")
    assert [one.json("status")["purges_pending"] for one in (laptop, desktop, newcomer)] == [0, 1, 0]
    assert all("waggle purge --pending" in desktop.run(verb, code=None).out for verb in ("status", "doctor"))
    assert b"Zorblax" in in_database(desktop)
    desktop.run("purge", "--pending", "--yes")
    assert b"Zorblax" not in in_database(desktop)
    laptop.run("pull", desktop.db)
    assert [one.json("status")["purges_pending"] for one in (laptop, desktop)] == [0, 0]
    assert desktop.texts() == [CLEAN][:stays]
    desktop.run("fsck")


def test_a_pending_purge_waits_for_a_conflict_and_deletes_no_rewrite(laptop, desktop):
    id = laptop.add(TEXT)
    desktop.run("pull", laptop.db)
    desktop.run("edit", id, CLEAN)
    laptop.run(*MATCHING)
    desktop.run("pull", laptop.db)
    assert desktop.json("purge", "--pending", "--yes")["waiting"] == [id]
    desktop.run("resolve", id, "--keep", id)
    desktop.run("purge", "--pending", "--yes")
    assert desktop.texts() == [CLEAN]
    assert b"Zorblax" not in in_database(desktop)


def test_it_names_the_git_history_of_a_file_that_has_since_gone(laptop):
    subprocess.run(["git", "init", "-q", "repo"], check=True)
    laptop.add(TEXT, "--project", "shop")
    laptop.run("commit", "-o", "repo/memory.abhi", "--project", "shop")
    Path("repo/memory.abhi").unlink()
    assert (
        f"git history of these repositories, and of their clones, may still hold a copy:\n  {Path('repo').resolve()}"
        in (laptop.run(*MATCHING).out)
    )


@pytest.mark.parametrize("edit", [(), ("--tag", "theirs"), ("A customer pays on time.",)], ids=len)
def test_a_purge_reaches_a_stand_in_and_spares_its_rewrite(laptop, desktop, edit):
    id = laptop.add(TEXT)
    laptop.run("commit", "-o", "out.abhi", "--redact", "late")
    desktop.run("pull", "out.abhi")
    if edit:
        desktop.run("edit", stand_in.id_for(id), *edit)
    laptop.run(*MATCHING)
    for ours, theirs in ((laptop, desktop), (desktop, laptop)):
        ours.run("pull", theirs.db)
    desktop.run("purge", "--pending", "--yes")
    assert laptop.texts() == desktop.texts() == list(edit if len(edit) == 1 else ())
    assert b"Zorblax" not in in_database(laptop) + in_database(desktop)
    desktop.run("fsck")


def test_purged_text_does_not_return_as_the_losing_side_of_a_resolved_conflict(laptop, desktop):
    id = laptop.add("Somebody pays.")
    desktop.run("pull", laptop.db)
    laptop.run("edit", id, TEXT)
    desktop.run("edit", id, CLEAN)
    desktop.run("pull", laptop.db)
    desktop.run("resolve", id, "--text", CLEAN)
    laptop.run(*MATCHING)
    laptop.run("pull", desktop.db)
    assert set(laptop.texts()) == {CLEAN}
    assert b"Zorblax" not in in_database(laptop)


def test_a_purge_of_its_old_text_does_not_send_what_a_private_node_says_now(laptop, desktop, shared):
    laptop.run("edit", shared, "--private")
    laptop.run("edit", shared, "Quuxpay pays late.")
    laptop.run(*MATCHING)
    for machine in (laptop, desktop, laptop):
        machine.run("sync")
    assert (laptop.texts(), desktop.texts()) == (["Quuxpay pays late."], [])
    assert b"Quuxpay" not in in_database(desktop)


def test_a_rewrite_that_was_pulled_survives_though_its_evidence_matches(laptop, desktop, shared):
    desktop.run("edit", shared, CLEAN)
    laptop.run("pull", desktop.db)
    laptop.run(*MATCHING)
    assert laptop.texts() == [CLEAN]
    assert b"Zorblax" not in in_database(laptop)


def test_the_clean_side_of_a_conflict_on_another_branch_survives(laptop, desktop):
    id = laptop.add("Somebody pays.")
    desktop.run("pull", laptop.db)
    laptop.run("edit", id, TEXT)
    desktop.run("edit", id, CLEAN)
    for step in (f"pull {desktop.db}", "switch -c aside", f"rm {id}", " ".join(MATCHING), "switch main"):
        laptop.run(*step.split())
    assert laptop.texts() == [CLEAN]
    assert b"Zorblax" not in in_database(laptop)


def test_a_purge_on_a_branch_brings_none_of_its_work_to_main(laptop):
    id = laptop.add("The code is zorblax.")
    for step in (("commit",), ("switch", "-c", "trial"), ("edit", id, "A trial without it.")):
        laptop.run(*step)
    laptop.run("purge", "--matching", "zorblax", "--yes")
    laptop.run("switch", "main")
    assert laptop.texts() == []
    laptop.run("merge", "trial")
    assert (laptop.texts(), laptop.json("conflicts")["total"]) == (["A trial without it."], 0)
