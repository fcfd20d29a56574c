import io
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from abhi import memory
from benchmarks import abhi_v2

TEXT = st.text(st.characters(codec="utf-8") | st.sampled_from('\n\r\0"\\\x85\u2028\u2029\ufeff,[{'), max_size=12)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
OBJECT = st.dictionaries(TEXT, JSON, max_size=4)


def exactly(value):
    """A form in which 1, 1.0 and true differ."""
    return json.dumps(value, sort_keys=True)


@settings(max_examples=settings().max_examples // 2)
@given(TEXT, OBJECT, OBJECT)
@example(',[[{"a"\u2028', {"n": [1, 1.0, True, -0.0, 1e-5, 1e16, 10**30], "": {}}, {"\U0001f41d": 1, "\uffff": 2})
def test_any_text_and_metadata_survive_the_store_and_every_format(text, metadata, evidence):
    text = f"<{text}>"
    with tempfile.TemporaryDirectory() as folder, memory.Workspace(Path(folder, "a.db")) as workspace:
        id = memory.add(workspace, "first", project=text, tags=[text], evidence_records=[evidence]).id
        memory.edit(workspace, id, content=text, label=text, metadata=metadata)
        stored = memory.show_node(workspace, id).node
        assert (stored.content, stored.label, stored.project, stored.tags) == (text, text, text, [text])
        assert exactly([stored.metadata, stored.evidence_records]) == exactly([metadata, [evidence]])

        for format in ("abhi", "v2", "backup"):
            path, again = Path(folder, format), io.BytesIO()
            memory.commit(workspace, output=memory.Export(path, format=format))
            read = memory.show_node(workspace, id, path).node
            assert read == stored
            assert exactly(read.metadata) == exactly(metadata)
            written = memory.convert(workspace, path, output=memory.Export(again))
            assert written.content_hash == memory.show(workspace).content_hash

        (row,) = abhi_v2.read(Path(folder, "v2"))[1]["nodes"]
        assert (row["content"], exactly(row["metadata"])) == (text, exactly(metadata))


@pytest.mark.parametrize("format", ["abhi", "v2", "backup"])
def test_conflicts_tombstones_and_hidden_edges_survive(laptop, desktop, machine, format):
    edited, deleted = laptop.add("x"), laptop.add("gone")
    laptop.run("link", edited, "depends_on", deleted)
    laptop.run("commit", "-o", "base.abhi")
    desktop.run("pull", "base.abhi")
    desktop.run("edit", edited, "z")
    desktop.run("commit", "-o", "desktop.abhi")
    laptop.run("edit", edited, "y")
    laptop.run("rm", deleted)
    laptop.run("pull", "desktop.abhi")
    laptop.run("commit", "-o", "out", "--format", format)

    third = machine("third")
    third.run("pull", "out")
    assert third.hash == laptop.hash
    assert third.texts() == ["y", "z"]


@pytest.mark.parametrize("format", ["abhi", "v2", "backup"])
def test_unknown_fields_types_and_relationships_pass_through(laptop, format):
    nodes = [abhi_v2.node("a", "A", mood={"deep": [1.5]}), abhi_v2.node("b", "B", node_type="omen")]
    abhi_v2.write(Path("in.abhi"), {"nodes": nodes, "edges": [abhi_v2.edge("e", "a", "b", "foretells")]})
    laptop.run("pull", "in.abhi")
    laptop.run("edit", "a", "changed")
    laptop.run("commit", "-o", "between", "--format", format)
    laptop.run("convert", "between", "-o", "out.abhi", "--format", "v2")
    tables = abhi_v2.read(Path("out.abhi"))[1]
    assert (tables["nodes"][1]["node_type"], tables["nodes"][0]["mood"]) == ("omen", {"deep": [1.5]})
    assert tables["edges"][0]["relationship"] == "foretells"
