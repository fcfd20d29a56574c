"""Bad input gets one clear line and the documented exit code, and changes nothing."""

import hashlib
import io
import json
import random
import sys
import time
import zipfile
from pathlib import Path

import pytest
import zstandard
from machines import REFERENCE

from abhi import memory
from benchmarks import abhi_v2


def repacked(data, **changed):
    """The file with other members. A key stands for the member whose name starts with it."""
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data[4:])) as old, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            if (body := changed.get(name.partition(".")[0], bytes)(old.read(name))) is not None:
                new.writestr(name, body)
    return data[:4] + stream.getvalue()


def with_manifest(data, **fields):
    return repacked(data, manifest=lambda body: json.dumps(json.loads(body) | fields))


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def with_index(data, change):
    packed = zstandard.compress(
        change(zstandard.decompress(zipfile.ZipFile(io.BytesIO(data[4:])).read("index.json.zst")))
    )
    data = repacked(data, index=lambda _: packed)
    members = json.loads(zipfile.ZipFile(io.BytesIO(data[4:])).read("manifest.json"))["members"]
    members["index.json.zst"] = {"sha256": hashlib.sha256(packed).hexdigest(), "size": len(packed)}
    return with_manifest(data, members=members)


def with_huge_chunks(body):
    index = json.loads(body)
    index["chunks"]["nodes"] = [[*index["chunks"]["nodes"][0][:2], 16 << 20]] * 1000
    return json.dumps(index).encode()


def backup(**fields):
    return json.dumps({"schema_version": 7, "nodes": [], "edges": []} | fields).encode()


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


READERS = (
    "pull bad",
    "restore bad",
    "merge kept.abhi bad -o kept.abhi",
    "convert bad -o new",
    "diff bad",
    "grep e bad",
)
OLD = (REFERENCE / "no-vectors.abhi").read_bytes()
# How to spoil a good file, what the message says, and fsck's exit code.
SPOILED = {
    "cut by 50 bytes": (lambda good: good[:-50], "cut short", 1),
    "cut in half": (lambda good: good[: len(good) // 2], "cut short", 1),
    "altered": (lambda good: flipped(good, 100), "does not match its hash", 1),
    "empty": (lambda _: b"", "is empty", 1),
    "foreign": (lambda _: b"%PDF-1.7\n", "is not a memory file", 1),
    "foreign JSON": (lambda _: b'{"name": "shop"}', "is not a memory file", 1),
    "foreign ZIP": (lambda good: repacked(good, manifest=lambda _: None)[4:], "is not a memory file", 1),
    "newer schema": (lambda good: with_manifest(good, schema_version="4.0.0"), "schema version 4.0.0", 2),
    "missing member": (lambda good: repacked(good, edges=lambda _: None), "edges.jsonl.zst is missing", 1),
    "no hash": (lambda good: with_manifest(good, content_hash=None), "content_hash", 1),
    "ZIP bomb": (lambda good: repacked(good, nodes=lambda _: bytes(100 << 20)), "would expand", 1),
    "index bomb": (lambda good: with_index(good, lambda body: body + b" " * (80 << 20)), "would expand", 1),
    "chunk bomb": (lambda good: with_index(good, with_huge_chunks), "would expand", 1),
    "schema 2 cut": (lambda _: OLD[:-50], "cut short", 1),
    "schema 2 altered": (lambda _: repacked(OLD, nodes=lambda body: body.replace(b"120", b"121")), "nodes.jsonl", 1),
    "schema 2 missing member": (lambda _: repacked(OLD, edges=lambda _: None), "edges.jsonl", 1),
    "backup cut": (lambda _: (REFERENCE / "backup.json").read_bytes()[:-50], "not a whole JSON backup", 1),
    "backup newer": (lambda _: backup(schema_version=8), "version 8", 2),
    "backup without ids": (lambda _: backup(nodes=[{"content": "x"}]), "record 1 of its nodes", 1),
    "backup of wrong types": (lambda _: backup(nodes=[{"id": "a", "content": 5}]), "content", 1),
    "backup nested deeply": (lambda _: backup(nodes=[{"id": "a", "metadata": nested(200)}]), "100 levels", 1),
    "database cut": (lambda _: (REFERENCE / "memory.db").read_bytes()[:9000], "is damaged", 1),
}


@pytest.fixture
def good(laptop, desktop):
    """A file's bytes. The laptop has other work, partly uncommitted, and has written kept.abhi."""
    desktop.run("link", desktop.add("theirs"), "depends_on", desktop.add("theirs too"))
    desktop.run("commit", "-o", "good.abhi")
    laptop.add("ours")
    laptop.run("commit", "-o", "kept.abhi")
    laptop.add("uncommitted")
    return Path("good.abhi").read_bytes()


def state(machine):
    return (
        machine.hash,
        machine.json("show", "HEAD")["commit"],
        Path("kept.abhi").read_bytes(),
        sorted(Path().iterdir()),
    )


def assert_one_line(error, cause):
    first, *rest = error.splitlines()
    assert first.startswith("error: ")
    assert cause in first
    assert [line[:6] for line in rest] in ([], ["hint: "])


@pytest.mark.parametrize("case", SPOILED)
def test_a_bad_file_is_named_and_changes_nothing(laptop, good, case):
    spoil, cause, fsck_code = SPOILED[case]
    Path("bad").write_bytes(spoil(good))
    before = state(laptop)
    for command in READERS:
        assert_one_line(laptop.run(*command.split(), code=2).err, cause)
    checked = laptop.run("fsck", "bad", code=fsck_code)
    assert cause in checked.out + checked.err
    assert "hint: " in checked.out + checked.err
    assert state(laptop) == before


@pytest.mark.parametrize("format", ["abhi", "v2"])
def test_no_flipped_bit_is_misread(desktop, good, format):
    desktop.run("commit", "-o", "file", "--format", format)
    data, expected = Path("file").read_bytes(), desktop.hash
    refused = 0
    for at in random.Random(0).sample(range(len(data)), 400):
        try:
            written = memory.convert(
                desktop.workspace, io.BytesIO(flipped(data, at)), output=memory.Export(io.BytesIO())
            )
        except memory.WaggleError:
            refused += 1
        else:
            assert written.content_hash == expected
    assert refused > 200


def test_fsck_names_an_edge_whose_node_is_missing(laptop):
    tables = {"nodes": [abhi_v2.node("a", "A")], "edges": [abhi_v2.edge("loose", "a", "nowhere")]}
    abhi_v2.write(Path("in.abhi"), tables)
    assert laptop.json("fsck", "in.abhi", code=1)["dangling_edges"] == ["loose"]


def test_an_output_never_replaces_a_file_of_another_kind(laptop, good):
    Path("notes.txt").write_text("my notes")
    assert_one_line(laptop.run("commit", "-o", "notes.txt", "--overwrite", code=2).err, "is not an .abhi file")
    assert Path("notes.txt").read_text() == "my notes"


@pytest.mark.parametrize("command", ["add", "grep"])
def test_an_argument_that_is_not_unicode_is_refused(laptop, command):
    assert_one_line(laptop.run(command, "caf\udce9", code=2).err, "not valid Unicode")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a process's file size")
@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("pull large.abhi", "cannot use the database"),
        ("merge kept.abhi large.abhi -o kept.abhi", "cannot write"),
        ("convert large.abhi -o new.json", "cannot write"),
    ],
)
def test_a_full_disk_changes_nothing(laptop, desktop, good, command, cause):
    import resource

    words = random.Random(0).choices(["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen"], k=150_000)
    desktop.add(" ".join(words))
    desktop.run("commit", "-o", "large.abhi")
    before = state(laptop)
    process = laptop.spawn(
        *command.split(), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
    )
    assert_one_line(process.communicate()[1].decode(), cause)
    assert process.returncode == 2
    assert state(laptop) == before
    laptop.run("fsck")


def test_two_commits_to_one_path_leave_a_whole_file(laptop, good):
    processes = [laptop.spawn("commit", "-o", "kept.abhi") for _ in range(2)]
    assert [(process.communicate()[1], process.returncode) for process in processes] == [(b"", 0)] * 2
    assert laptop.json("fsck", "kept.abhi")["content_hash"] == laptop.hash


def test_a_commit_killed_midway_leaves_the_old_file(laptop, good):
    before = Path("kept.abhi").read_bytes()
    with laptop.workspace.store.writing():  # the commit opens its temporary file, then waits for this lock
        process = laptop.spawn("commit", "-o", "kept.abhi")
        while not any(Path().glob(".*.tmp")) and process.poll() is None:
            time.sleep(0.01)
        process.kill()
        process.communicate()
    assert Path("kept.abhi").read_bytes() == before
    laptop.run("commit", "-o", "kept.abhi")
    assert laptop.texts("kept.abhi") == ["ours", "uncommitted"]
