"""The working graph answers from its tables what a file of it answers by a scan."""

import json
from pathlib import Path

import pytest


def test_show_and_diff_of_the_working_graph_match_those_of_its_file(laptop, desktop):
    kept, hub, edited = (laptop.add(text, "--project", "shop") for text in ("Kept.", "A hub.", "Edited."))
    laptop.run("link", kept, "depends_on", hub)
    laptop.run("link", edited, "contradicts", kept)
    laptop.run("commit", "-o", "before.abhi")
    desktop.run("pull", "before.abhi")
    desktop.run("edit", edited, "--content", "Edited there.")
    desktop.run("commit", "-o", "there.abhi")
    laptop.run("edit", edited, "--content", "Edited here.")
    laptop.run("pull", "there.abhi")
    laptop.run("rm", hub)
    laptop.run("link", laptop.add("New.", "--project", "shop"), "part_of", kept)

    shown, changed = laptop.json("show"), laptop.run("diff", "before.abhi").out
    laptop.run("commit", "-o", "after.abhi")
    written = laptop.json("show", "after.abhi")
    assert changed == laptop.run("diff", "before.abhi", "after.abhi").out
    assert "- edge" in changed
    assert shown["conflict_count"] == 2
    counts = [key for key in written if key.endswith(("_count", "_counts")) and key != "embedding_count"]
    assert {key: shown[key] for key in counts} == {key: written[key] for key in counts}


def test_a_file_with_a_view_is_compared_with_that_view_and_restores_only_that(laptop):
    shop, blog = (laptop.add(f"About the {project}.", "--project", project) for project in ("shop", "blog"))
    laptop.run("link", shop, "relates_to", blog)
    laptop.run("commit", "-o", "shop.abhi", "--project", "shop")
    assert laptop.run("diff", "shop.abhi", "--exit-code").out == ""

    later = laptop.add("More about the shop.", "--project", "shop")
    laptop.run("link", later, "part_of", shop)
    laptop.add("More about the blog.", "--project", "blog")
    changed = laptop.json("diff", "shop.abhi")
    assert (changed["nodes_added"], len(changed["edges_added"])) == ([later], 1)

    laptop.run("restore", "shop.abhi")
    assert laptop.texts() == ["About the blog.", "About the shop.", "More about the blog."]
    assert laptop.json("show")["edge_type_counts"] == {"relates_to": 1}


def test_restoring_a_redacted_view_makes_no_copy_of_a_node_that_has_left_the_view(laptop):
    node = laptop.add("Acme pays late.", "--project", "shop")
    laptop.run("commit", "-o", "shop.abhi", "--project", "shop", "--redact", "Acme")
    laptop.run("edit", node, "--project", "home", "--private")
    laptop.run("restore", "shop.abhi")
    assert laptop.texts() == ["Acme pays late."]


@pytest.mark.parametrize("deleted", "ac")
def test_a_conflict_over_an_edge_s_end_stays_open_while_one_side_shows(laptop, deleted):
    for source in "ac":
        nodes = [{"id": id, "content": id} for id in "abc"]
        edges = [{"id": "e", "source_id": source, "target_id": "b", "relationship": "part_of"}]
        Path("backup.json").write_text(json.dumps({"schema_version": 1, "nodes": nodes, "edges": edges}))
        laptop.run("pull", "backup.json")
    laptop.run("rm", deleted)
    assert laptop.json("fsck")["conflict_count"] == laptop.json("conflicts")["total"] == 1
