"""Every row of the merge table, and settling what it leaves open, through the command line."""

from pathlib import Path

import pytest
from machines import REFERENCE


@pytest.fixture
def x(laptop, desktop):
    """A node that both machines hold."""
    id = laptop.add("x", "--label", "Port", "--tag", "db", "--project", "shop")
    send(laptop, desktop)
    return id


def send(source, target, *options):
    source.run("commit", "-o", f"{source.folder.name}.abhi")
    return target.json("pull", f"{source.folder.name}.abhi", *options)


@pytest.fixture
def meet(laptop, desktop):
    """Merge as files in both orders, and pull both ways. All four must agree. Return the open conflicts."""

    def meet():
        laptop.run("commit", "-o", "left.abhi")
        desktop.run("commit", "-o", "right.abhi")
        merged = laptop.json("merge", "left.abhi", "right.abhi", "-o", "merged.abhi")
        laptop.run("merge", "right.abhi", "left.abhi", "-o", "swapped.abhi")
        assert Path("merged.abhi").read_bytes() == Path("swapped.abhi").read_bytes()
        laptop.run("fsck", "merged.abhi")
        for one, file in ((laptop, "right.abhi"), (desktop, "left.abhi")):
            one.run("pull", file)
            assert one.run("pull", file).out == "Already up to date.\n"
            assert one.hash == merged["content_hash"]
            one.run("fsck")
        conflicts = laptop.json("conflicts")["conflicts"]
        assert laptop.json("conflicts", "merged.abhi")["conflicts"] == conflicts
        assert merged["conflict_count"] == len(conflicts)
        return conflicts

    return meet


def node(machine, id):
    return machine.json("show", "--node", id)


def edges(machine, id):
    return sorted((edge["relationship"], {edge["source_id"], edge["target_id"]}) for edge in node(machine, id)["edges"])


def valid_texts(machine):
    nodes = (node(machine, id) for id in machine.json("grep", "FIND nodes")["node_ids"])
    return sorted(found["content"] for found in nodes if not found["valid_to"])


def test_an_edit_on_one_side_is_taken(x, laptop, desktop, meet):
    desktop.run("edit", x, "y")
    assert meet() == []
    assert laptop.texts() == ["y"]


def test_a_deletion_on_one_side_is_taken(x, laptop, desktop, meet):
    desktop.run("rm", x)
    assert meet() == []
    assert laptop.texts() == []


def test_the_same_edit_on_both_sides_is_no_conflict(x, laptop, desktop, meet):
    laptop.run("edit", x, "y")
    desktop.run("edit", x, "y")
    assert meet() == []
    assert laptop.texts() == ["y"]


def test_edits_to_different_fields_both_stay(x, laptop, desktop, meet):
    laptop.run("edit", x, "y")
    desktop.run("edit", x, "--label", "Dock")
    assert meet() == []
    assert (node(laptop, x)["content"], node(laptop, x)["label"]) == ("y", "Dock")


@pytest.mark.parametrize("text", ["Port 81", "The port is 81, for reasons that take far more than sixty characters."])
def test_a_chosen_label_beats_one_that_only_followed_the_text(laptop, desktop, meet, text):
    id = laptop.add("Port 80")
    send(laptop, desktop)
    desktop.run("edit", id, "--label", "Port")
    laptop.run("edit", id, text)
    assert meet() == []
    assert (node(laptop, id)["content"], node(laptop, id)["label"]) == (text, "Port")


@pytest.mark.parametrize("field", ["content", "label", "type", "project"])
def test_two_values_for_one_field_become_two_nodes_that_contradict(x, laptop, desktop, meet, field):
    laptop.run("edit", x, f"--{field}", "y")
    desktop.run("edit", x, f"--{field}", "z")
    (conflict,) = meet()
    name = field.replace("type", "node_type")
    first, second = conflict["sides"]
    assert [(side["author"], side["values"]) for side in (first, second)] == [
        ("laptop", {name: "y"}),
        ("desktop", {name: "z"}),
    ]
    assert edges(laptop, x) == [("contradicts", {x, second["id"]})]
    assert node(laptop, second["id"])[name] == "z"


def test_two_end_dates_that_people_typed_conflict(x, laptop, desktop, meet):
    laptop.run("edit", x, "--valid-to", "2030-01-01")
    desktop.run("edit", x, "--valid-to", "2040-01-01")
    assert [conflict["fields"] for conflict in meet()] == [["valid_to"]]


def test_an_edit_survives_a_deletion_with_its_edges_and_is_flagged(x, laptop, desktop, meet):
    other = laptop.add("other")
    laptop.run("link", other, "depends_on", x)
    send(laptop, desktop)
    laptop.run("rm", x)
    assert edges(laptop, other) == []
    desktop.run("edit", x, "y")
    assert [conflict["cause"] for conflict in meet()] == ["deletion"]
    assert laptop.texts() == ["other", "y"]
    assert edges(laptop, other) == [("depends_on", {other, x})]


@pytest.mark.parametrize(("answer", "texts"), [(["rm"], []), (["resolve", "--both"], ["y"])])
def test_a_flagged_deletion_is_accepted_or_declined(x, laptop, desktop, meet, answer, texts):
    laptop.run("rm", x)
    desktop.run("edit", x, "y")
    meet()
    laptop.run(*answer, x)
    assert meet() == []
    assert desktop.texts() == texts


def test_a_conflict_about_an_edge_is_hidden_with_the_edge(x, laptop, desktop, meet):
    other = laptop.add("other")
    laptop.run("link", other, "depends_on", x)
    send(laptop, desktop)
    laptop.run("link", other, "depends_on", x, "--weight", "0.1")
    desktop.run("link", other, "depends_on", x, "--weight", "0.2")
    assert [conflict["fields"] for conflict in meet()] == [["weight"]]
    laptop.run("rm", other)
    assert meet() == []


@pytest.mark.parametrize("node_type", ["decision", "preference"])
def test_two_new_positions_under_one_label_contradict(laptop, desktop, meet, node_type):
    ours = laptop.add("MySQL", "--type", node_type, "--label", "Database", "--project", "shop")
    theirs = desktop.add("SQLite", "--type", node_type, "--label", "database", "--project", "shop")
    desktop.add("Redis", "--type", node_type, "--label", "Database", "--project", "blog")
    desktop.add("It is large", "--type", "fact", "--label", "Database", "--project", "shop")
    assert [conflict["cause"] for conflict in meet()] == ["contradiction"]
    assert edges(laptop, ours) == [("contradicts", {ours, theirs})]


def test_two_new_nodes_that_update_one_contradict(x, laptop, desktop, meet):
    y, z = laptop.add("y"), desktop.add("z")
    laptop.run("link", y, "updates", x)
    desktop.run("link", z, "updates", x)
    (conflict,) = meet()
    assert {side["id"] for side in conflict["sides"]} == {y, z}


def test_one_statement_under_two_ids_is_joined_as_similar(laptop, desktop, meet):
    ours, theirs = laptop.add("Deploy on Fridays."), desktop.add("deploy on  Fridays")
    desktop.add("Never deploy on Fridays.")
    assert meet() == []
    assert edges(laptop, ours) == [("similar_to", {ours, theirs})]


def test_tags_merge_one_by_one(x, laptop, desktop, meet):
    laptop.run("edit", x, "--tag", "prod")
    desktop.run("edit", x, "--tag", "eu")
    assert meet() == []
    assert node(laptop, x)["tags"] == ["db", "eu", "prod"]
    laptop.run("edit", x, "--untag", "db")
    desktop.run("edit", x, "--tag", "new")
    assert meet() == []
    assert node(laptop, x)["tags"] == ["eu", "new", "prod"]


def test_two_homes_swap_snapshots_and_a_second_pull_does_nothing(laptop, desktop, meet):
    laptop.add("a")
    desktop.add("b")
    assert meet() == []
    assert laptop.texts() == desktop.texts() == ["a", "b"]


@pytest.mark.parametrize(("strategy", "text"), [("prefer_left", "y"), ("prefer_right", "z"), ("last_write_wins", "z")])
def test_a_side_wins_on_request_and_only_the_disputed_field(x, laptop, desktop, strategy, text):
    laptop.run("edit", x, "y", "--tag", "left")
    desktop.run("edit", x, "z", "--tag", "right")
    assert send(desktop, laptop, "--merge-strategy", strategy)["conflicts"] == []
    assert (laptop.texts(), node(laptop, x)["tags"]) == ([text], ["db", "left", "right"])
    assert send(desktop, laptop)["commit_id"] is None


def test_a_strategy_does_not_undo_a_conflict_that_the_winner_had_no_part_in(x, laptop, desktop, machine, meet):
    third = machine("third")
    send(laptop, third)
    third.run("edit", x, "--tag", "unrelated")
    laptop.run("edit", x, "y")
    desktop.run("edit", x, "z")
    meet()
    send(laptop, third, "--merge-strategy", "prefer_left")
    assert third.texts() == ["y", "z"]


class TestResolve:
    @pytest.fixture(params=["edit", "contradiction"])
    def dispute(self, request, laptop, desktop, meet):
        """The id of a conflict, then those of its sides y and z."""
        if request.param == "edit":
            id = request.getfixturevalue("x")
            laptop.run("edit", id, "y")
            desktop.run("edit", id, "z")
        else:
            laptop.add("y", "--type", "decision", "--label", "Port")
            desktop.add("z", "--type", "decision", "--label", "Port")
        (conflict,) = meet()
        ids = {side["values"]["content"]: side["id"] for side in conflict["sides"]}
        return conflict["id"], ids["y"], ids["z"]

    def test_the_losing_text_stays_readable_and_no_stale_file_reopens_it(self, dispute, laptop, desktop, meet):
        id, _, z = dispute
        (loser,) = laptop.json("resolve", id[:8], "--keep", z[:8])["superseded"]
        assert (node(laptop, loser)["content"], valid_texts(laptop)) == ("y", ["z"])
        for stale in ("left.abhi", "right.abhi", "merged.abhi"):
            assert laptop.json("pull", stale)["commit_id"] is None
        assert meet() == []
        assert valid_texts(desktop) == ["z"]

    def test_a_new_text_supersedes_both(self, dispute, laptop, desktop, meet):
        laptop.run("resolve", dispute[0], "--text", "w")
        assert meet() == []
        assert (desktop.texts(), valid_texts(desktop)) == (["w", "y", "z"], ["w"])

    def test_both_sides_can_stay(self, dispute, laptop, desktop, meet):
        laptop.run("resolve", dispute[0], "--both")
        assert meet() == []
        assert valid_texts(desktop) == ["y", "z"]

    def test_the_same_resolution_twice_is_no_conflict(self, dispute, laptop, desktop, meet):
        id, y, _ = dispute
        laptop.run("resolve", id, "--keep", y)
        desktop.run("resolve", id, "--keep", y)
        assert meet() == []
        assert (laptop.texts(), valid_texts(laptop)) == (["y", "z"], ["y"])

    @pytest.mark.parametrize("ours", ["keep", "both"])
    def test_opposite_resolutions_make_a_new_conflict(self, dispute, laptop, desktop, meet, ours):
        id, y, z = dispute
        laptop.run("resolve", id, *(["--keep", y] if ours == "keep" else ["--both"]))
        desktop.run("resolve", id, "--keep", z)
        (again,) = meet()
        ids = {side["values"]["content"]: side["id"] for side in again["sides"]}
        assert ids.keys() == {"y", "z"}
        laptop.run("resolve", again["id"], "--keep", ids["y"])
        assert meet() == []
        assert "y" in valid_texts(desktop)

    def test_one_side_can_be_edited_or_deleted_alone(self, dispute, laptop, desktop, meet):
        _, y, z = dispute
        laptop.run("edit", z, "w")
        assert len(meet()) == 1
        desktop.run("rm", y)
        assert meet() == []
        assert laptop.texts() == ["w"]

    @pytest.mark.parametrize("choice", [[], ["--keep", "nobody"], ["--text", " "], ["--both", "--text", "w"]])
    def test_an_unclear_choice_changes_nothing(self, dispute, laptop, choice):
        before = laptop.hash
        assert laptop.run("resolve", dispute[0], *choice, code=2).err.startswith("error: ")
        assert laptop.hash == before


@pytest.mark.parametrize(("choice", "valid"), [("--keep", 1), ("--both", 2)])
def test_settling_the_references_own_conflict_keeps_both_its_texts(laptop, choice, valid):
    laptop.run("pull", REFERENCE / "merged-by-reference.abhi")
    (loop,) = (one for one in laptop.json("conflicts")["conflicts"] if one["label"] == "Stand-up time")
    laptop.run("resolve", loop["id"], choice, *([loop["sides"][0]["id"]] if choice == "--keep" else []))
    assert len([text for text in laptop.texts() if text.startswith("Stand-up is at")]) == 2
    assert len([text for text in valid_texts(laptop) if text.startswith("Stand-up is at")]) == valid
    assert loop["id"] not in laptop.run("conflicts", "--json").out


class TestRestore:
    def test_it_travels_like_any_edit_and_history_keeps_the_rest(self, x, laptop, desktop, meet):
        gone = laptop.add("deleted since")
        laptop.run("link", gone, "depends_on", x)
        laptop.run("commit", "-o", "then.abhi")
        laptop.run("edit", x, "y")
        laptop.run("rm", gone)
        laptop.add("added since")
        meet()
        laptop.add("uncommitted")
        laptop.run("restore", "then.abhi")
        assert laptop.run("diff", "then.abhi", "--exit-code").out == ""
        assert laptop.texts("HEAD") == ["added since", "uncommitted", "y"]
        assert meet() == []
        assert desktop.texts() == ["deleted since", "x"]

    def test_it_leaves_other_projects_and_private_nodes_alone(self, x, laptop):
        laptop.run("commit", "-o", "shop.abhi", "--project", "shop")
        laptop.run("link", laptop.add("blog", "--project", "blog"), "depends_on", x)
        laptop.add("private", "--project", "shop", "--private")
        laptop.add("later", "--project", "shop")
        laptop.run("restore", "shop.abhi")
        assert laptop.texts() == ["blog", "private", "x"]
        assert len(edges(laptop, x)) == 1

    def test_a_conflict_that_was_settled_since_comes_back(self, x, laptop, desktop, meet):
        laptop.run("edit", x, "y")
        desktop.run("edit", x, "z")
        meet()
        laptop.run("resolve", x, "--text", "w")
        laptop.run("restore", "merged.abhi")
        assert (laptop.texts(), len(meet())) == (["y", "z"], 1)
