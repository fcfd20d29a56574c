"""The working graph answers from its tables what a file of it answers by a scan."""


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
