import json
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from machines import REFERENCE, Machine

from abhi import memory
from abhi.interop.vault import folder, note
from abhi.model.kinds import DEFAULTS
from abhi.verbs.exports.markdown_vault import export_vault
from abhi.verbs.imports.markdown_vault import import_vault

PIECES = ["\n", "\r\n", "\r", "---", "## Evidence", "## Relations", "## Content", "# ", "- a:: [[b]]", "\u2028", "\x85"]
PIECES += [
    "<!-- waggle: evidence and links -->",
    "null",
    "no",
    "CON",
    "../",
    "\0",
    "🦉",
    ": ",
    "*a",
    "\ufeff",
    "]]",
    " ",
]
awkward = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=6).map("".join)
filled = awkward.filter(str.strip)
nodes = st.fixed_dictionaries(
    {
        "content": filled,
        "label": filled,
        "project": awkward,
        "session_id": awkward,
        "tags": st.lists(filled, max_size=2),
    }
)

OLD_NOTE = """---
node_id: "n1"
project: "shop"
node_type: "decision"
tags: ["db", "\\ud83e\\udd89"]
created_at: "2026-01-02T07:00:00+00:00"
updated_at: "2026-01-02T08:00:00+00:00"
valid_to: null
---
# Database

## Content
We use Redis.
## Evidence
It is fast.

## Evidence
- [user turn 0] We use Redis.

## Relations
- [[depends_on::Hosting]] <!-- node_id:n2 -->
"""


def path_of(label):
    (path,) = Path("vault").rglob(f"{label}--*.md")
    return path


def edit(label, old, new):
    path = path_of(label)
    assert old in path.read_text(encoding="utf-8")
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def merge(machine, *options):
    return machine.json("import-markdown-vault", "vault", *options)


def node(machine, id):
    return machine.workspace.store.graph.visible("nodes", [id])[id].row()


@pytest.fixture
def ids(laptop):
    """Two linked nodes, and their vault."""
    made = [laptop.add("We use Redis.", "--label", "Queue", "--tag", "db"), laptop.add("On Fly.", "--label", "Hosting")]
    laptop.run("link", made[0], "depends_on", made[1])
    laptop.run("export-markdown-vault", "--root-path", "vault")
    return made


@given(nodes)
@settings(max_examples=150)
def test_a_note_reads_back_as_it_was_written(fields):
    row = DEFAULTS["nodes"] | fields | {"created_at": "", "updated_at": ""}
    row["evidence_records"] = [{"source_text": fields["content"]}]
    read = note.parse(note.render("id", row, [("part of", "a/b", fields["label"])]), "")
    assert (read.node_id, read.fields, read.links) == ("id", note.editable(row), [note.WikiLink("part_of", "a/b")])
    for part in folder.path_for(fields["project"], "fact", fields["label"], "id").split("/"):
        assert not re.search(r'[<>:"\\|?*\0-\x20]|^\.|\.$|^con$', part)
        assert len(part.encode()) < 100


@given(st.lists(nodes, min_size=1, max_size=4), filled)
@settings(max_examples=15)
def test_an_unedited_vault_and_a_backup_each_round_trip_to_the_same_hash(given_nodes, text):
    place = Path(tempfile.mkdtemp(dir="."))
    first, second, third = (Machine(name, place / name).workspace for name in "abc")
    with first, second, third:
        made = [memory.add(first, **fields).id for fields in given_nodes]
        for other in made[1:]:
            memory.link(first, made[0], "part_of", other)
        memory.edit(first, made[0], content=text)
        memory.remove(first, memory.add(first, "gone").id)
        memory.store_turns(first, [memory.NewTurn(id="t", role="tool", text=text, observed_at="2026-01-01")])
        before = memory.show(first).content_hash
        export_vault(first, memory.Export(place / "vault", everything=True))
        for path in (place / "vault").rglob("*--*.md"):  # as an editor saves them
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
        memory.commit(first, output=memory.Export(place / "backup.json", everything=True))
        import_vault(first, place / "vault")
        import_vault(second, place / "vault")
        memory.pull(third, place / "backup.json")
        assert [memory.show(one).content_hash for one in (first, second, third)] == [before] * 3


def test_a_stale_vault_neither_overwrites_nor_revives(laptop, ids):
    laptop.run("edit", ids[0], "--content", "We use Kafka.")
    laptop.run("rm", ids[1])
    edit("queue", "- db\n", "- prod\n")
    edit("hosting", "On Fly.", "On Render.")
    assert "has been deleted" in merge(laptop)["conflicts"][0]
    assert laptop.texts() == ["We use Kafka."]
    assert node(laptop, ids[0])["tags"] == ["prod"]


def test_edits_of_one_field_on_both_sides_conflict_once(laptop, ids):
    laptop.run("edit", ids[0], "--content", "We use Kafka.")
    edit("queue", "Redis", "NATS")
    assert len(merge(laptop)["conflicts"]) == 1
    assert merge(laptop)["conflicts"] == []
    assert laptop.texts() == ["On Fly.", "We use Kafka.", "We use NATS."]
    assert laptop.json("show")["conflict_count"] == 1
    laptop.run("export-markdown-vault", "vault")
    laptop.run("fsck")


def test_a_note_can_be_edited_again_and_again_undone_and_taken_to_another_machine(laptop, desktop, ids):
    for old, new in (("Redis", "NATS"), ("NATS", "Kafka"), ("Kafka", "Redis"), ("Redis", "SQS")):
        edit("queue", old, new)
        assert merge(laptop, "--dry-run")["nodes_updated"] == 1
        assert merge(laptop)["conflicts"] == []
        assert node(laptop, ids[0])["content"] == f"We use {new}."
    laptop.run("undo")
    assert node(laptop, ids[0])["content"] == "We use Redis."
    for machine in (laptop, desktop):
        merge(machine)
        assert machine.texts() == ["On Fly.", "We use SQS."]


def test_new_notes_links_and_text_at_the_end_come_in_and_survive_the_next_export(laptop, ids):
    edit("queue", "- depends_on::", "A late thought.\n- part_of::")
    Path("vault/Idea.md").write_text(
        "---\ntags:\n  - no\nstatus: draft\n---\nTry it.\n## Relations\n- [[Queue]]\n- [[Later]]"
    )
    shutil.copy(path_of("hosting"), "vault/A copy.md")
    done = merge(laptop)
    counts = [done[name] for name in ("nodes_created", "stub_nodes_created", "edges_created", "edges_deleted")]
    assert counts == [2, 1, 3, 1]
    assert node(laptop, ids[0])["content"] == "We use Redis.\n\nA late thought."
    Path("vault/Idea.md").write_text(Path("vault/Idea.md").read_text().replace("Try", "Test"))
    assert (merge(laptop)["nodes_created"], "Test it." in laptop.texts()) == (0, True)
    laptop.run("export-markdown-vault", "vault")
    assert re.search("node_id.*'no'.*status: draft", Path("vault/Idea.md").read_text(), re.DOTALL)
    assert len(list(Path("vault").rglob("*.md"))) == 5


def test_a_missing_note_deletes_its_node_only_on_request(laptop, ids):
    path_of("hosting").unlink()
    assert (merge(laptop)["notes_missing"], len(laptop.texts())) == (1, 2)
    assert merge(laptop, "--delete-missing")["nodes_deleted"] == 1


def test_exporting_again_keeps_edits_and_other_files_and_removes_what_became_private(laptop, ids):
    Path("vault/Mine.md").write_text("mine")
    edit("queue", "Redis", "NATS")
    assert "edits that are not in memory" in laptop.run("export-markdown-vault", "vault", code=2).err
    laptop.run("edit", ids[1], "--private")
    laptop.run("export-markdown-vault", "vault", "--overwrite")
    assert sorted(path.name[:5] for path in Path("vault").rglob("*.md")) == ["Mine.", "queue"]
    assert "osting" not in path_of("queue").read_text() + Path("vault", folder.MANIFEST).read_text()


@pytest.mark.parametrize("damage", ["tags: [open", "valid_to: someday", "a: &a [1]\nb: *a"])
def test_a_broken_note_is_named_and_nothing_changes(laptop, ids, damage):
    edit("hosting", "Fly", "Render")
    edit("queue", "node_type:", f"{damage}\nnode_type:")
    before = laptop.hash
    assert path_of("queue").name in laptop.run("import-markdown-vault", "vault", code=2).err
    assert laptop.hash == before


def test_a_vault_of_the_reference_imports_and_goes_stale_safely(laptop, desktop):
    Path("vault").mkdir()
    Path("vault/a.md").write_text(OLD_NOTE)
    Path("vault/b.md").write_text('---\nnode_id: "n2"\n---\n# Hosting\n\n## Content\nOn Fly.\n')
    assert merge(laptop)["edges_created"] == 1
    row = node(laptop, "n1")
    assert (row["content"], row["tags"]) == ("We use Redis.\n## Evidence\nIt is fast.", ["db", "🦉"])
    assert row["evidence_records"][0]["source_text"] == "We use Redis."
    laptop.run("edit", "n1", "--content", "We use Kafka.")
    laptop.run("rm", "n2")
    desktop.run("pull", laptop.db)
    for machine in (laptop, desktop):
        merge(machine)
        assert machine.texts() == ["We use Kafka."]


def test_a_narrow_vault_edits_the_original_nodes_and_keeps_new_notes(laptop):
    quote = {"session_id": "s", "source_text": "Said at length."}
    id = memory.add(laptop.workspace, "We use Redis.", label="Queue", project="shop", evidence_records=[quote]).id
    laptop.run("export-markdown-vault", "vault", "--project", "shop", "--no-transcripts")
    edit("queue", "Redis", "NATS")
    Path("vault/Idea.md").write_text("Try it.")
    Path("vault/Diary.md").write_text("---\nprivate: true\n---\nDear diary.")
    merge(laptop)
    assert laptop.texts() == ["Dear diary.", "Try it.", "We use NATS."]
    assert (node(laptop, id)["content"], node(laptop, id)["evidence_records"]) == ("We use NATS.", [quote])
    assert laptop.json("export-markdown-vault", "vault")["node_count"] == 2
    assert Path("vault/Diary.md").exists()
    assert "Said at length" not in path_of("queue").read_text()


def test_the_database_of_the_reference_repeats_no_edge_of_its_vault(laptop, desktop):
    desktop.run("import", REFERENCE / "memory.db")
    edge = json.loads((REFERENCE / "backup.json").read_bytes())["edges"][0]
    Path("vault").mkdir()
    link = f"- [[{edge['relationship']}::B]] <!-- node_id:{edge['target_id']} -->"
    Path("vault/a.md").write_text(f'---\nnode_id: "{edge["source_id"]}"\n---\n# A\n\n## Relations\n{link}\n')
    Path("vault/b.md").write_text(f'---\nnode_id: "{edge["target_id"]}"\n---\n# B\n')
    assert merge(laptop)["edges_created"] == 1
    before = laptop.hash
    laptop.run("pull", REFERENCE / "memory.db")
    # These two notes differ from their nodes, and each conflict is an edge.
    assert laptop.json("show")["edge_count"] == desktop.json("show")["edge_count"] + 2
    laptop.run("undo")
    assert laptop.hash == before
