"""Faults that users of other memory tools have met, where no test of the part in question shows their absence."""

import json
import os
import zipfile
from pathlib import Path

import pytest
from machines import REFERENCE

from abhi import memory
from abhi.verbs.recall.context_windows import list_windows
from benchmarks import abhi_v2


@pytest.mark.parametrize("query", ["setup.cfg", "C++", "what's this?", "a:b", '"open', "NOT", "*"])
def test_a_query_is_text_whatever_its_punctuation(laptop, query):
    laptop.add(f"Mind {query} here")
    laptop.add("Tea at four")
    found = [node["content"] for node in laptop.json("search", query, WAGGLE_STARTUP_MODE="fast")["nodes"]]
    assert found == [f"Mind {query} here"] or (found == [] and query in ("what's this?", "NOT", "*"))


def test_recalling_changes_neither_the_hash_nor_the_file(laptop):
    id = laptop.add("We use PostgreSQL.")
    laptop.run("commit", "-o", "before.abhi", "--no-include-embeddings")
    for command in (["search", "PostgreSQL"], ["context", "PostgreSQL"], ["related", id]):
        assert "PostgreSQL" in laptop.run(*command).out
    laptop.run("commit", "-o", "after.abhi", "--no-include-embeddings")
    assert Path("after.abhi").read_bytes() == Path("before.abhi").read_bytes()


@pytest.mark.parametrize("format", ["abhi", "v2", "backup"])
def test_weak_edges_and_aliases_travel(laptop, desktop, format):
    nodes = [abhi_v2.node("a", "PostgreSQL", aliases=["Postgres"]), abhi_v2.node("b", "Redis")]
    weak = abhi_v2.edge("weak", "a", "b", weight=0.05, metadata={"edge_confidence": 0.05})
    abhi_v2.write(Path("in.abhi"), {"nodes": nodes, "edges": [weak]})
    laptop.run("pull", "in.abhi")
    laptop.run("commit", "-o", "out", "--format", format)
    desktop.run("pull", "out")
    shown = memory.show_node(desktop.workspace, "a")
    assert (shown.node.aliases, [edge.weight for edge in shown.edges]) == (["Postgres"], [0.05])


def test_a_merge_puts_no_old_vector_beside_new_text(laptop):
    base = REFERENCE / "plain.abhi"
    laptop.run("pull", base)
    old = abhi_v2.read(base)[1]["nodes"][0]
    laptop.run("edit", old["id"], "Other words altogether.")
    laptop.run("commit", "-o", "edited.abhi")
    laptop.run("merge", base, "edited.abhi", "-o", "merged.abhi")
    laptop.run("convert", "merged.abhi", "-o", "rows.abhi", "--format", "v2")
    rows = {row["content"]: row["embedding_b64"] for row in abhi_v2.read(Path("rows.abhi"))[1]["nodes"]}
    assert [text for text, vector in rows.items() if not vector] == ["Other words altogether."]


@pytest.mark.parametrize("projects", [("shop", "Shop"), ("商店", "銀行")])
def test_projects_with_like_names_stay_apart(laptop, projects):
    added = [laptop.json("add", "We use Redis.", "--project", one, "--session-id", "monday") for one in projects]
    assert len({window.id for window in list_windows(laptop.workspace)}) == 2
    for project, node in zip(projects, added, strict=True):
        assert [hit["id"] for hit in laptop.json("search", "redis", "--project", project)["nodes"]] == [node["id"]]
        laptop.run("commit", "-o", f"{node['id']}.abhi", "--project", project)
        assert laptop.json("show", f"{node['id']}.abhi")["node_count"] == 1


@pytest.mark.parametrize(
    "said",
    ["We won't use MongoDB.", "Actually, the launch is in June, not May.", "Nous avons décidé d'utiliser Redis."],
)
def test_a_negation_a_correction_and_french_each_give_a_node(laptop, said):
    (node,) = memory.observe(laptop.workspace, said).stored_nodes
    assert said.endswith(node.content)


def test_fsck_fails_a_schema_2_file_without_a_content_hash(laptop):
    with zipfile.ZipFile(REFERENCE / "bare-zip.abhi") as whole, zipfile.ZipFile("bad.abhi", "w") as bad:
        manifest = json.loads(whole.read("manifest.json"))
        del manifest["content_hash"]
        for name in whole.namelist():
            bad.writestr(name, json.dumps(manifest) if name == "manifest.json" else whole.read(name))
    assert "hash" in laptop.run("fsck", "bad.abhi", code=1).out
    assert not laptop.db.exists()


@pytest.mark.skipif(os.name != "posix", reason="file modes are POSIX's")
def test_no_file_that_holds_memory_is_readable_by_others(laptop):
    laptop.add("We use PostgreSQL.")
    laptop.run("commit", "-o", "out.abhi")
    laptop.run("export-markdown-vault", "vault")
    laptop.run("remote", "init", "folder", "--no-encrypt")
    laptop.run("sync")
    assert {path.stat().st_mode & 0o777 for path in Path().rglob("*") if path.is_file()} == {0o600}
