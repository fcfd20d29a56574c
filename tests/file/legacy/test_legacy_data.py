"""What waggle-mcp 0.0.1 wrote opens whole, and what Waggle writes for it holds the same rows."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from machines import REFERENCE

from benchmarks import abhi_v2

EXPECTED = json.loads((REFERENCE / "expected.json").read_text(encoding="utf-8"))
PLAIN = [name for name, facts in EXPECTED["files"].items() if "passphrase" not in facts]
COUNTS = {"node_count": "nodes", "edge_count": "edges", "transcript_count": "transcripts"}
COMPUTED = {"waggle", "access_count", "embedding", "embedding_b64", "embedding_dim", "embedding_model_id"}


def counts(machine, *source, **env):
    shown = machine.json("show", *source, **env)
    return {kind: shown[key] for key, kind in COUNTS.items()}


def expected_counts(facts):
    return {kind: facts[kind] for kind in COUNTS.values()}


def stated(rows):
    return {row["id"]: {name: value for name, value in row.items() if name not in COMPUTED} for row in rows}


def sql(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        return list(db.iterdump())


@pytest.fixture
def old_db(laptop):
    """The reference's database, where Waggle looks for its own."""
    laptop.folder.mkdir()
    return Path(shutil.copy(REFERENCE / "memory.db", laptop.db))


@pytest.mark.parametrize("name", PLAIN)
def test_a_file_opens_whole(laptop, name):
    facts, path = EXPECTED["files"][name], REFERENCE / name
    assert laptop.json("fsck", path)["content_hash"] == facts["content_hash"]
    assert counts(laptop, path) == expected_counts(facts)
    assert not laptop.db.exists()
    laptop.run("pull", path)
    assert counts(laptop) == expected_counts(facts)
    assert laptop.json("pull", path)["commit_id"] is None
    laptop.run("fsck")


def test_schema_2_output_holds_the_rows_and_vectors_that_came_in(laptop):
    import base64

    import numpy as np

    laptop.run("pull", REFERENCE / "plain.abhi")
    laptop.run("commit", "-o", "out.abhi", "--format", "v2")
    (_, before), (_, after) = map(abhi_v2.read, (REFERENCE / "plain.abhi", Path("out.abhi")))
    for kind in ("nodes", "edges", "transcripts"):
        assert stated(after[kind]) == stated(before[kind])
    for pair in zip(before["nodes"], after["nodes"], strict=True):
        old, new = (np.frombuffer(base64.b64decode(row["embedding_b64"]), "<f4") for row in pair)
        assert old @ new > 0.9999


def test_the_hash_is_the_same_with_or_without_vectors_prefix_or_signature(laptop):
    names = ("plain.abhi", "bare-zip.abhi", "no-vectors.abhi", "signed.abhi")
    assert len({laptop.json("convert", REFERENCE / name, "-o", name)["content_hash"] for name in names}) == 1


def test_its_three_way_merge_loses_no_edit_and_revives_no_deletion(laptop):
    left, right, base = (REFERENCE / f"{name}.abhi" for name in ("left", "right", "base"))
    merged = laptop.json("merge", left, right, "--base", base, "-o", "merged.abhi")
    cases, before = EXPECTED["merge"], set(laptop.texts(base))
    arrived = {text for case in cases.values() for key in ("content", "left", "right") if (text := case.get(key))}
    replaced = {case["base"] for case in cases.values() if "base" in case}
    assert set(laptop.texts("merged.abhi")) == before - replaced | arrived
    causes = {conflict["object_id"]: conflict["cause"] for conflict in merged["conflict_records"]}
    assert causes[cases["both_edited"]["id"]] == "edit"
    assert causes[cases["left_edited_right_deleted"]["id"]] == "deletion"


def test_a_backup_opens_whole(laptop):
    laptop.run("pull", REFERENCE / "backup.json")
    assert counts(laptop) == expected_counts(EXPECTED["memory.db"])
    laptop.run("commit", "-o", "out.json")
    before, after = (json.loads(path.read_bytes()) for path in (REFERENCE / "backup.json", Path("out.json")))
    for kind in ("nodes", "edges", "transcripts"):
        for id, row in stated(before[kind]).items():
            row |= {"tags": sorted(row["tags"])} if "tags" in row else {}
            assert row.items() <= stated(after[kind])[id].items()


def test_a_backup_that_an_editor_saved_reads_the_same(laptop):
    text = (REFERENCE / "backup.json").read_text(encoding="utf-8")
    Path("saved.json").write_bytes(f"\ufeff\n{text}\n".replace("\n", "\r\n").encode())
    assert (
        laptop.json("show", "saved.json")["content_hash"]
        == laptop.json("show", REFERENCE / "backup.json")["content_hash"]
    )


def test_a_row_edited_in_a_backup_replaces_what_it_was(laptop):
    laptop.add("the first text", "--label", "Label")
    laptop.run("commit", "-o", "backup.json")
    Path("backup.json").write_bytes(Path("backup.json").read_bytes().replace(b"the first", b"the second"))
    laptop.run("pull", "backup.json")
    assert laptop.texts() == ["the second text"]


def test_two_rows_with_one_id_both_stay(laptop):
    rows = [abhi_v2.node("a", "one"), abhi_v2.node("b", "other"), abhi_v2.node("a", "two")]
    abhi_v2.write(Path("twice.abhi"), {"nodes": rows})
    assert len(laptop.json("pull", "twice.abhi")["conflicts"]) == 1
    assert laptop.texts() == ["one", "other", "two"]


def test_pulling_a_database_leaves_it_and_its_folder_as_they_were(old_db, desktop):
    desktop.run("pull", old_db)
    assert counts(desktop) == expected_counts(EXPECTED["memory.db"])
    assert list(old_db.parent.iterdir()) == [old_db]
    assert old_db.read_bytes() == (REFERENCE / "memory.db").read_bytes()


def test_the_database_and_its_exports_are_one_memory(laptop):
    laptop.run("pull", REFERENCE / "memory.db")
    for name in ("backup.json", "plain.abhi"):
        assert laptop.json("pull", REFERENCE / name)["conflicts"] == []
    assert counts(laptop) == expected_counts(EXPECTED["memory.db"])


def test_as_the_working_database_it_is_migrated_once_after_a_copy(old_db, laptop, desktop):
    with closing(sqlite3.connect(old_db)) as writer:  # its change is still in the write-ahead log
        writer.executescript("UPDATE nodes SET content = 'Written last' WHERE label = 'Mascot idea'")
        before = dump(old_db)
        desktop.run("pull", old_db)
    assert laptop.hash == desktop.hash
    assert "Written last" in laptop.texts()
    laptop.run("fsck")
    (copy,) = old_db.parent.glob("*.bak")
    assert dump(copy) == before


def test_each_tenant_gets_a_database_of_its_own(old_db, laptop, desktop):
    sql(old_db, "UPDATE nodes SET tenant_id = 'Acme/EU' WHERE label = 'Mascot idea'")
    assert "several tenants" in desktop.run("pull", old_db, code=2, WAGGLE_DEFAULT_TENANT_ID="other").err
    assert counts(laptop, WAGGLE_DEFAULT_TENANT_ID="Acme/EU")["nodes"] == 1
    assert counts(laptop)["nodes"] == 29
    laptop.run("grep", "mascot", code=1)


def test_several_processes_migrate_it_once_between_them(old_db, laptop):
    processes = [laptop.spawn("add", f"From process {number}") for number in range(4)]
    assert [(process.communicate()[1], process.returncode) for process in processes] == [(b"", 0)] * 4
    assert counts(laptop)["nodes"] == 34
    assert len(list(old_db.parent.glob("*.bak"))) == 1
    laptop.run("fsck")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("UPDATE nodes SET metadata = '{' WHERE label = 'Mascot idea'", "of its nodes is malformed"),
        ("UPDATE schema_migrations SET version = 8 WHERE version = 7", "version 8"),
    ],
)
def test_a_migration_that_fails_changes_nothing(old_db, laptop, script, cause):
    sql(old_db, script)
    before = dump(old_db)
    assert cause in laptop.run("show", code=2).err
    assert dump(old_db) == before
    assert list(old_db.parent.iterdir()) == [old_db]


@pytest.mark.parametrize("table", ["schema_migrations", "migration", "orders"])
def test_another_programs_database_is_left_alone(laptop, table):
    sql("app.db", f"CREATE TABLE {table} (version); INSERT INTO {table} VALUES (3); CREATE TABLE tenants (name)")
    before = Path("app.db").read_bytes()
    assert "is a database, but not a memory" in laptop.run("add", "x", "--db", "app.db", code=2).err
    assert "is not a memory file" in laptop.run("pull", "app.db", code=2).err
    assert Path("app.db").read_bytes() == before
