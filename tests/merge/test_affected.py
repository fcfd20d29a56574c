"""A merge that looks only at the part of a large side near the small one gives what the whole merge gives."""

import io
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abhi import memory
from abhi.merge import affected
from abhi.model import line as lines
from abhi.model import stand_in
from abhi.snapshot import patch, tree
from abhi.snapshot.snapshot import Snapshot
from abhi.workspace import merge_in

IDS = st.sampled_from("abcdefghij")
NODE = st.fixed_dictionaries(
    {
        "content": st.sampled_from(["Use tabs.", "use  TABS", "Use spaces.", "Ship it.", "Wait."]),
        "label": st.sampled_from(["Indent", "indent", "Release"]),
        "node_type": st.sampled_from(["decision", "fact"]),
        "project": st.sampled_from(["shop", "blog"]),
    }
)
EDGE = st.fixed_dictionaries(
    {"source_id": IDS, "target_id": IDS, "relationship": st.sampled_from(["updates", "part_of"])}
)
SIDE = st.tuples(st.dictionaries(IDS, NODE), st.dictionaries(st.integers(0, 9), EDGE), st.sets(IDS, max_size=2))


def snapshot_of(nodes, edges, redacted):
    def named(id):
        return stand_in.id_for(id) if id in redacted else id

    records = {
        "nodes": [
            lines.fresh("2026", named(id), fields | ({stand_in.FIELD: id} if id in redacted else {}))
            for id, fields in nodes.items()
        ],
        "edges": [
            lines.fresh("2026", f"e{number}", edge | {end: named(edge[end]) for end in ("source_id", "target_id")})
            for number, edge in edges.items()
            if {edge["source_id"], edge["target_id"]} <= nodes.keys()
        ],
    }
    fresh = {}
    listed = {kind: patch.build(kind, run, fresh, "test") for kind, run in records.items()}
    return Snapshot(tree.empty() | listed, fresh=fresh)


def pulled(path, *snapshots):
    with memory.Workspace(path) as workspace:
        workspace.store.db.run("PRAGMA synchronous = OFF")
        taken = [merge_in.merge_in(workspace.store, merge_in.MergeRequest(one, "", "Pull")) for one in snapshots][-1]
        assert memory.fsck(workspace).valid
        return memory.show(workspace).content_hash, taken.changed, {conflict.id for conflict in taken.conflicts}


@settings(max_examples=40)
@given(SIDE, SIDE)
def test_a_pull_gives_the_same_whichever_side_is_cut_down(ours, theirs):
    sides = snapshot_of(*ours), snapshot_of(*theirs)
    with tempfile.TemporaryDirectory() as folder:
        whole = pulled(Path(folder, "whole.db"), *sides)
        with mock.patch.object(affected, "_is_much_larger", lambda size, than: True):
            assert pulled(Path(folder, "near.db"), *sides) == whole


def test_a_large_pull_counts_once_the_edges_of_a_node_that_replaces_its_stand_in(tmp_path):
    nodes = {id: {"content": f"Fact {id}.", "project": "shop"} for id in "abc"}
    edges = {0: {"source_id": "a", "target_id": "b", "relationship": "part_of"}}
    sides = snapshot_of({"a": nodes["a"]}, {}, {"a"}), snapshot_of(nodes, edges, ())

    def counts(name):
        with memory.Workspace(tmp_path / name) as workspace:
            return [merge_in.merge_in(workspace.store, merge_in.MergeRequest(one, "", "Pull")).changes for one in sides]

    whole = counts("whole.db")
    with mock.patch.object(affected, "_is_much_larger", lambda size, than: True):
        assert counts("near.db") == whole


def test_a_small_pull_reads_no_chunk_that_it_leaves_alone(laptop, desktop):
    many = {f"n{number}": {"content": f"Fact {number}. " * 40, "project": "blog"} for number in range(3000)}
    merge_in.merge_in(laptop.workspace.store, merge_in.MergeRequest(snapshot_of(many, {}, ()), "", "Pull"))
    desktop.add("Use tabs.", "--project", "shop")
    file = io.BytesIO()
    memory.commit(desktop.workspace, output=memory.Export(file))
    file.seek(0)

    objects = laptop.workspace.store.objects
    with mock.patch.object(objects, "frames", wraps=objects.frames) as frames:
        assert memory.pull(laptop.workspace, file).changes.nodes_created == 1
    assert sum(len(call.args[0]) for call in frames.call_args_list) < 10
    assert laptop.json("fsck")["node_count"] == 3001


@pytest.fixture
def lopsided(monkeypatch):
    monkeypatch.setattr(affected, "_is_much_larger", lambda size, than: True)


def test_a_stand_in_that_somebody_linked_to_survives_a_later_pull(laptop, desktop, machine, lopsided):
    position = ("--type", "decision", "--label", "Supplier")
    original = laptop.add("We buy from Acme.", *position)
    laptop.run("commit", "-o", "redacted.abhi", "--redact", "Acme")
    desktop.run("pull", "redacted.abhi")
    desktop.run("link", desktop.add("They deliver on Mondays."), "depends_on", stand_in.id_for(original))
    desktop.run("commit", "-o", "linked.abhi")
    laptop.run("pull", "linked.abhi")
    (third := machine("third")).add("We buy from Initech.", *position)
    third.run("commit", "-o", "third.abhi")

    assert laptop.json("pull", "third.abhi")["nodes_deleted"] == 0
    assert laptop.json("fsck")["dangling_edges"] == []


def test_a_large_pull_reports_no_conflict_with_a_purged_node(laptop, desktop, lopsided):
    secret = laptop.add("The door code is Zorblax.")
    laptop.run("commit", "-o", "first.abhi")
    desktop.run("pull", "first.abhi")
    desktop.run("link", desktop.add("The door has no code."), "contradicts", secret)
    desktop.run("commit", "-o", "second.abhi")
    memory.purge(laptop.workspace, secret)

    assert laptop.json("pull", "second.abhi")["conflict_records"] == []
    assert laptop.texts() == ["The door has no code."]
