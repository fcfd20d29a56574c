import pytest
from machines import REFERENCE

from abhi.verbs.history import blame, branch, undo


def messages(machine, *arguments):
    return [commit["message"] for commit in machine.json("log", *arguments)["commits"]]


@pytest.fixture
def port(laptop):
    """A node that three commits added, retitled and changed."""
    id = laptop.add("The port is 80.", "--label", "Port")
    laptop.run("commit", "-m", "one")
    laptop.run("edit", id, "--label", "Dock")
    laptop.add("Unrelated.")
    laptop.run("commit", "-m", "two")
    laptop.run("edit", id, "The port is 443.")
    laptop.run("commit", "-m", "three")
    return id


def test_status_lists_what_is_uncommitted(laptop, port):
    assert laptop.json("status")["clean"]
    laptop.run("rm", port)
    new = laptop.add("New.")
    assert laptop.run("status").out.splitlines()[1:] == [
        "Uncommitted: 1 node created, 1 node deleted",
        f"  - {port[:8]}  Dock",
        f"  + {new[:8]}  New.",
    ]


def test_log_filters_by_count_node_and_date(laptop, port):
    laptop.add("Later.")
    laptop.run("commit", "-m", "four")
    assert messages(laptop) == ["four", "three", "two", "one"]
    assert messages(laptop, "-n", "1", "HEAD~1") == ["three"]
    assert messages(laptop, port[:8]) == messages(laptop, "--node", port) == ["three", "two", "one"]
    today = laptop.json("log")["commits"][0]["time"][:10]
    assert messages(laptop, "--until", today, "-n", "1") == ["four"]
    assert messages(laptop, "--since", "2999-01-01") == messages(laptop, "--until", "2001/01/01") == []


def test_log_of_a_deleted_node_shows_its_changes_alone(laptop, port):
    laptop.run("rm", port)
    laptop.run("commit", "-m", "gone")
    out = laptop.run("log", "-p", "--oneline", port[:8]).out
    assert "-     The port is 80.\n+     The port is 443." in out
    assert "Unrelated" not in out


def test_show_and_diff_take_commits(laptop, port):
    assert laptop.json("show", "HEAD~2")["node_count"] == 1
    assert laptop.json("show", "HEAD~1", "--node", port)["content"] == "The port is 80."
    assert laptop.json("diff", "HEAD~1", "HEAD")["nodes_updated"] == [port]
    assert "as far as" in laptop.run("show", "HEAD~3", code=2).err


def test_blame_names_the_writer_of_each_field_across_machines(laptop, desktop, port):
    laptop.run("commit", "-o", "a.abhi")
    desktop.run("pull", "a.abhi")
    desktop.run("edit", port, "--tag", "net")
    found = {one.field: one for one in blame.blame(desktop.workspace, port)}
    assert (found["content"].author, found["tags"].author, found["tags"].commit_id) == ("laptop", "desktop", None)
    commits = {one.field: one.commit_id for one in blame.blame(laptop.workspace, port)}
    assert [commits[field] for field in ("content", "label", "node_type")] == [
        c["id"] for c in laptop.json("log")["commits"]
    ]


def test_branches_keep_their_own_graphs_and_merge(laptop, port):
    laptop.run("switch", "-c", "trial")
    laptop.run("edit", port, "The port is 8080.")
    assert laptop.json("switch", "main")["saved"]
    assert laptop.texts() == ["The port is 443.", "Unrelated."]
    laptop.run("edit", port, "The port is 9090.")
    laptop.run("commit", "-m", "four")
    laptop.run("merge", "trial", "--fail-on-conflict", code=1)
    assert laptop.texts() == ["The port is 8080.", "The port is 9090.", "Unrelated."]
    drawn = [line[:3].rstrip() for line in laptop.run("log", "--graph", "--oneline").out.splitlines()]
    assert [line[:3] if "|" in line else line[0] for line in drawn] == ["*", "|\\", "* |", "| *", "|/", "*", "*", "*"]
    laptop.run("fsck")


def test_names_are_checked(laptop, port):
    laptop.run("tag", "v1", "HEAD~2")
    assert laptop.json("show", "v1")["node_count"] == 1
    for arguments in (("branch", "v1"), ("tag", "main"), ("branch", "a~1"), ("branch", "-d", "main"), ("switch", "v1")):
        laptop.run(*arguments, code=2)
    assert [one.name for one in branch.list_branches(laptop.workspace)] == ["main"]


@pytest.mark.parametrize("way_back", [("switch", "old"), ("revert", "HEAD"), ("restore", "old")])
def test_going_back_does_not_let_a_private_node_out(laptop, port, way_back):
    laptop.run("branch", "old")
    laptop.run("edit", port, "--private")
    laptop.run("commit")
    laptop.run(*way_back)
    laptop.run("commit", "-o", "out.abhi")
    assert laptop.texts("out.abhi") == ["Unrelated."]
    assert "The port is 443." in laptop.texts()


def test_revert_takes_back_one_commit_and_keeps_later_work(laptop, desktop, port):
    laptop.run("commit", "-o", "a.abhi")
    desktop.run("pull", "a.abhi")
    laptop.run("revert", "HEAD~1")
    laptop.run("commit", "-o", "a.abhi")
    desktop.run("pull", "a.abhi")
    for machine in (laptop, desktop):
        assert machine.texts() == ["The port is 443."]
        assert machine.json("show", "--node", port)["label"] == "Port"
        assert machine.json("conflicts")["total"] == 0


def test_revert_under_a_later_edit_is_a_conflict(laptop, port):
    laptop.run("edit", port, "The port is 8443.")
    laptop.run("revert", "HEAD")
    assert laptop.texts() == ["The port is 80.", "The port is 8443.", "Unrelated."]


def test_revert_of_an_addition_does_not_lose_a_later_edit(laptop, port):
    laptop.run("revert", "HEAD~2")
    assert "The port is 443." in laptop.texts()
    assert laptop.json("conflicts")["conflicts"][0]["cause"] == "deletion"


def test_undo_walks_back_through_every_kind_of_operation_and_redo_returns(laptop, port):
    def state():
        graph = laptop.json("show")
        names = laptop.json("branch")["branches"], laptop.json("tag")["tags"]
        current = [one["name"] for one in names[0] if one["current"]]
        return laptop.texts(), graph["edge_count"], current, [one["name"] for one in names[1]]

    other = laptop.add("Other.")
    states = [state()]
    for step in (
        ("link", port, "depends_on", other),
        ("edit", port, "Changed."),
        ("commit",),
        ("tag", "v1"),
        ("rm", other),
        ("pull", REFERENCE / "base.abhi"),
        ("switch", "-c", "side"),
        ("restore", "v1"),
        ("switch", "main"),
    ):
        laptop.run(*step)
        states.append(state())
    for expected in reversed(states[:-1]):
        laptop.run("undo")
        assert state() == expected
    for expected in states[1:]:
        laptop.run("undo", "--redo")
        assert state() == expected
    assert "nothing to redo" in laptop.run("undo", "--redo", code=2).err
    laptop.run("fsck")


def test_an_undone_edit_travels_and_an_undone_pull_does_not(laptop, desktop):
    desktop.add("Theirs.")
    desktop.run("commit", "-o", "theirs.abhi")
    laptop.add("Ours.")
    laptop.add("A mistake.")
    laptop.run("commit", "-o", "ours.abhi")
    desktop.run("pull", "ours.abhi")
    laptop.run("pull", "theirs.abhi")
    assert [undo.undo(laptop.workspace).operation for _ in range(3)] == ["pull", "commit", "add"]
    assert laptop.texts() == ["Ours."]
    laptop.run("commit", "-o", "ours.abhi")
    desktop.run("pull", "ours.abhi")
    assert desktop.texts() == ["Ours.", "Theirs."]


def test_undoing_a_resolution_opens_the_conflict_again(laptop, desktop, port):
    laptop.run("commit", "-o", "a.abhi")
    desktop.run("pull", "a.abhi")
    desktop.run("edit", port, "Theirs.")
    desktop.run("commit", "-o", "a.abhi")
    laptop.run("edit", port, "Ours.")
    laptop.run("pull", "a.abhi")
    laptop.run("resolve", port, "--text", "Agreed.")
    laptop.run("undo")
    assert laptop.texts() == ["Ours.", "Theirs.", "Unrelated."]
    assert laptop.json("conflicts")["total"] == 1


def test_there_is_nothing_to_undo_in_a_new_memory(laptop):
    assert laptop.run("undo", code=2).err == "error: there is nothing to undo\n"


@pytest.mark.parametrize(
    "steps",
    [
        ["switch empty", "switch public"],
        ["rm ID", "switch public"],
        ["rm ID", "switch empty", "switch public"],
        ["rm ID", "commit", "revert HEAD"],
        ["rm ID", "restore public"],
        ["rm ID", "commit", "gc --keep-days 0", "restore public"],
        ["rm ID", "commit", "gc --keep-days 0", "switch public"],
    ],
    ids=", ".join,
)
def test_a_private_node_that_was_away_returns_private(laptop, steps):
    laptop.add("Open.")
    laptop.run("commit")
    laptop.run("branch", "empty")
    id = laptop.add("Dear diary.")
    laptop.run("commit")
    laptop.run("branch", "public")
    laptop.run("edit", id, "--private")
    for step in steps:
        laptop.run(*step.replace("ID", id).split())
    laptop.run("commit", "-o", "out.abhi")
    assert (laptop.texts(), laptop.texts("out.abhi")) == (["Dear diary.", "Open."], ["Open."])
    laptop.run("edit", id, "--no-private")
    laptop.run("switch", "-c", "opened")
    for step in (("switch", "empty"), ("switch", "opened"), ("commit", "-o", "out.abhi")):
        laptop.run(*step)
    assert laptop.texts("out.abhi") == ["Dear diary.", "Open."]


def test_a_deleted_private_node_that_another_branch_edited_returns_private(laptop):
    id = laptop.add("Dear diary.")
    for step in ("commit", "switch -c aside", "edit ID Secret.", "switch main", "edit ID --private", "rm ID"):
        laptop.run(*step.replace("ID", id).split())
    laptop.run("merge", "aside")
    laptop.run("edit", id, "--tag", "kept")
    laptop.run("commit", "-o", "out.abhi")
    assert (laptop.texts(), laptop.texts("out.abhi")) == (["Secret."], [])


def test_a_node_that_is_private_on_another_branch_stays_out_of_files_from_older_commits(laptop):
    laptop.add("Open.")
    laptop.run("commit")
    laptop.run("branch", "empty")
    id = laptop.add("Dear diary.")
    for step in ("commit", "tag public", "edit ID --private", "switch empty", "convert public -o out.abhi"):
        laptop.run(*step.replace("ID", id).split())
    assert laptop.texts("out.abhi") == ["Open."]


@pytest.mark.parametrize("steps", [["switch empty", "merge public"], ["undo"] * 3 + ["pull open.abhi"]], ids=", ".join)
def test_no_pull_or_merge_lifts_the_mark_of_a_node_that_was_away(laptop, desktop, steps):
    id = desktop.add("Dear diary.")
    desktop.run("commit", "-o", "open.abhi")
    laptop.add("Open.")
    for step in ("commit", "branch empty", "pull open.abhi", "tag public", f"edit {id} --private", *steps):
        laptop.run(*step.split())
    laptop.run("commit", "-o", "out.abhi")
    assert (laptop.texts(), laptop.texts("out.abhi")) == (["Dear diary.", "Open."], ["Open."])
