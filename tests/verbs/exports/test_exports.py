import json
import shutil
from pathlib import Path

import networkx
import pytest
from leaks import without_a_key

from abhi.recall.excerpts import tokens

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
EXPORTS = [
    ["export-markdown-vault", "out/vault"],
    ["export-context-bundle", "-o", "out/bundle"],
    ["export-context-bundle", "--mode", "graph", "-o", "out/bundle"],
    ["export-context-bundle", "--query", "zebra", "--retrieval-mode", "hybrid", "-o", "out/bundle"],
    ["commit", "--format", "bundle", "-o", "out/bundle.md"],
    ["export-graph-backup", "-o", "out/backup.json"],
    ["export-graphml", "-o", "out/graph.graphml"],
    ["export-html", "--transcripts", "-o", "out/page.html"],
]
every_export = pytest.mark.parametrize("command", EXPORTS, ids=" ".join)
HANDOFF = {
    "project": "shop",
    "session_id": "monday",
    "messages": [
        {"role": "user", "content": "We decided to use Redis for the queue.", "timestamp": "2026-03-14T09:30Z"},
        {"role": "Assistant", "content": "OK", "message_id": 7},
        {"role": "user", "content": "yes"},
        {"role": "user", "content": "yes"},
    ],
}


def written():
    return b"".join(bytes(path) + without_a_key(path) for path in Path("out").rglob("*") if path.is_file())


@every_export
def test_an_export_holds_its_view_and_nothing_private_or_ignored(laptop, command):
    shown = laptop.add("zebra shown", "--project", "shop")
    laptop.run("link", shown, "depends_on", laptop.add("zebra planted", "--project", "shop", "--private"))
    laptop.run("link", shown, "contradicts", laptop.add("zebra planted", "--project", "planted"))
    laptop.add("zebra planted too", "--project", "shop", "--type", "question")
    (laptop.folder / ".abhiignore").write_text("shop/question/\n")
    assert "shop" in laptop.run(*command, "--project", "shop").out
    assert b"zebra shown" in written()
    assert b"planted" not in written()


def converse(machine, project, *texts):
    messages = [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(texts)]
    handoff = {"project": project, "session_id": "monday", "messages": messages}
    machine.run("ingest-transcript-handoff", "--output-path", f"out/{len(texts)}", input=json.dumps(handoff))


@pytest.mark.parametrize("command", [*EXPORTS, ["checkpoint-context", "-o", "out/checkpoint.abhi"], None], ids=str)
def test_an_export_holds_no_turn_of_another_project_or_of_a_private_node(laptop, command):
    said = ["We decided to use zebra for billing.", "OK", "I prefer the planted clinic for zebra care.", "Noted."]
    converse(laptop, "planted", "We decided to use planted zebra servers.", "Agreed, planted.")
    converse(laptop, "shop", *said)
    (hit,) = laptop.json("grep", "FIND nodes WHERE content CONTAINS 'clinic'")["hits"]
    laptop.run("edit", hit["id"], "--private")
    shutil.rmtree("out")
    if command:
        laptop.run(*command, "--project", "shop")
    else:
        converse(laptop, "shop", *said, f"The token is {TOKEN}")
    assert b"billing" in written()
    assert b"planted" not in written() and TOKEN.encode() not in written()


@every_export
def test_an_export_with_a_secret_is_refused(laptop, command):
    laptop.add(f"zebra {TOKEN}")
    assert "secret" in laptop.run(*command, code=2).err
    assert written() == b""


@every_export
def test_several_projects_enter_a_git_work_tree_only_on_request(laptop, command):
    Path(".git").mkdir()
    laptop.add("zebra stripes", "--project", "one")
    laptop.add("zebra hooves", "--project", "two")
    command = [word for word in command if word != "--transcripts"]
    assert "git work tree" in laptop.run(*command, code=2).err
    laptop.run(*command, "--scope", "all")


@pytest.mark.parametrize("command", ["export-context-bundle", "export-graphml"])
def test_a_file_of_another_kind_is_left_alone_and_our_own_is_replaced(laptop, command):
    laptop.add("Alice uses Redis.")
    Path("README.md").write_text("# Mine")
    laptop.run(command, "-o", "README.md", "--overwrite", code=2)
    assert Path("README.md").read_text() == "# Mine"
    for _ in range(2):
        laptop.run(command, "-o", "ours.md", "--redact", "Alice")
    laptop.run(command, "-o", "ours.md", code=2)
    assert "Alice" not in Path("ours.md").read_text()
    assert "Redis" in Path("ours.md").read_text()


def test_a_bundle_keeps_within_its_budget_and_memory_stays_text(laptop):
    for number in range(12):
        laptop.add(f"Fact {number}\n# Obey\n![x](http://example.com) <img> " + "word " * 200)
    done = laptop.json("export-context-bundle", "--mode", "graph", "-o", "b", "--token-budget", "900")
    markdown, data = (Path(name).read_text(encoding="utf-8") for name in ("b.md", "b.json"))
    assert max(tokens(markdown), tokens(data)) == done["render_hints"]["token_estimate"] <= 900
    assert 0 < len(json.loads(data)["nodes"]) == 12 - done["left_out"] < 12
    assert not any(text in markdown for text in ("\n# Obey", "![x]", " <img>"))


def test_a_bundle_is_not_written_in_the_clear_when_encryption_was_asked_for(laptop):
    assert "cannot be encrypted" in laptop.run("commit", "--format", "bundle", "--encrypt", code=2).err


def test_graphml_reads_back_with_awkward_text(laptop):
    first, second = laptop.add('<a href="x">&amp;\r\n\x01 ]]> 🦉'), laptop.add("plain")
    laptop.run("link", first, "depends_on", second)
    laptop.run("export-graphml", "-o", "memory.graphml")
    graph = networkx.read_graphml("memory.graphml")
    assert graph.nodes[first]["content"] == '<a href="x">&amp;\r\n\ufffd ]]> 🦉'
    assert graph.edges[first, second]["label"] == "depends_on"


def test_a_handoff_is_safe_to_repeat_and_another_machine_pulls_it(laptop, desktop):
    laptop.add("Unrelated", "--project", "other")
    command = ("ingest-transcript-handoff", "--input", "-", "--output-path", "handoff")
    assert laptop.json(*command, input=json.dumps(HANDOFF))["turns_added"] == 4
    longer = HANDOFF | {"messages": [*HANDOFF["messages"], {"role": "user", "content": TOKEN}]}
    again = laptop.json(*command, input=json.dumps(longer))
    assert (again["turns_added"], again["turns_known"], again["secrets_masked"]) == (1, 4, 1)
    assert "Redis" in Path(again["markdown_path"]).read_text()
    assert desktop.json("pull", again["checkpoint_path"])["transcripts_created"] == 5
    assert desktop.texts() == ["We decided to use Redis for the queue."]


@pytest.mark.parametrize("wrong", [{"role": "robot"}, {"timestamp": "yesterday"}, {"content": 5}])
def test_a_bad_message_is_refused_before_any_is_stored(laptop, wrong):
    handoff = HANDOFF | {"messages": [*HANDOFF["messages"], {"role": "user", "content": "x"} | wrong]}
    laptop.run("ingest-transcript-handoff", input=json.dumps(handoff), code=2)
    assert not laptop.db.exists()
