"""fsck for CI, and salvage."""

import zipfile
from pathlib import Path

import pytest
from leaks import UNLOCK, add
from machines import REFERENCE

from abhi import memory


@pytest.fixture
def whole(laptop):
    """The bytes of a file with several chunks of nodes."""
    with laptop.workspace.store.writing():
        ids = [add(laptop, f"Fact {number}.") for number in range(1200)]
        for source, target in zip(ids[::20], ids[10::20], strict=True):
            memory.link(laptop.workspace, source, "relates_to", target)
    laptop.run("commit", "-o", "whole.abhi")
    return Path("whole.abhi").read_bytes()


def salvaged(machine, data, code):
    Path("damaged.abhi").write_bytes(data)
    assert "damaged.abhi" in machine.run("fsck", "damaged.abhi", code=1).out
    report = machine.json("fsck", "damaged.abhi", "--salvage", "-o", "new.abhi", code=code)
    assert Path("damaged.abhi").read_bytes() == data
    machine.run("fsck", "new.abhi")
    return report


def test_a_file_without_its_end_is_salvaged_whole(laptop, desktop, whole):
    assert salvaged(desktop, whole[:-50], code=0)["content_hash"] == laptop.hash


@pytest.mark.parametrize("harm", ["changed", "cut"])
def test_salvage_keeps_intact_chunks_and_names_the_gap(laptop, desktop, whole, harm):
    with zipfile.ZipFile("whole.abhi") as archive:
        middle = archive.getinfo("nodes.jsonl.zst").file_size // 2
    data = whole[:middle] if harm == "cut" else whole[:middle] + bytes(8) + whole[middle + 8 :]
    assert salvaged(desktop, data, code=1)["lost"][0].startswith("nodes created")
    assert set() < set(desktop.texts("new.abhi")) < set(laptop.texts())
    before = laptop.hash
    laptop.run("restore", "new.abhi")
    assert laptop.hash == before


def test_salvage_refuses_what_it_cannot_do(laptop):
    add(laptop, "Fact.")
    laptop.run("commit", "-o", "plain.abhi")
    laptop.run("commit", "-o", "sealed.abhi", *UNLOCK)
    assert "stay as it is" in laptop.run("fsck", "plain.abhi", "--salvage", "-o", "plain.abhi", code=2).err
    assert "encrypted" in laptop.run("fsck", "sealed.abhi", "--salvage", "-o", "new.abhi", code=2).err
    assert "schema-3" in laptop.run("fsck", REFERENCE / "plain.abhi", "--salvage", "-o", "new.abhi", code=2).err
    laptop.run("fsck", "plain.abhi", "--salvage", code=2)
    assert not Path("new.abhi").exists()


def test_an_open_conflict_is_a_finding_on_request(laptop, desktop):
    id = add(laptop, "Postgres.")
    desktop.run("pull", laptop.db)
    laptop.run("edit", id, "MySQL.")
    desktop.run("edit", id, "SQLite.")
    laptop.run("merge", laptop.db, desktop.db, "-o", "merged.abhi")
    laptop.run("fsck", "merged.abhi")
    assert "open conflict" in laptop.run("fsck", "merged.abhi", "--no-conflicts", code=1).out


@pytest.fixture
def folder():
    data = (REFERENCE / "no-vectors.abhi").read_bytes()
    for name, content in {"good.abhi": data, "deep/a,b%.ABHI": data[:-50], ".git/x.abhi": b"", "a.txt": b""}.items():
        path = Path("repo", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return "repo"


def test_a_folder_stands_for_the_files_under_it(laptop, folder):
    found = laptop.json("fsck", folder, code=1)["files"]
    assert {Path(one["input_path"]).name: one["valid"] for one in found} == {"good.abhi": True, "a,b%.ABHI": False}
    Path("bare").mkdir()
    assert "no .abhi file" in laptop.run("fsck", "bare", code=2).err
    assert not laptop.db.exists()


def test_annotations_for_github_escape_the_path(laptop, folder):
    error, ok = laptop.run("fsck", folder, "--format", "github", code=1).out.splitlines()
    assert error.startswith("::error file=repo/deep/a%2Cb%25.ABHI,title=waggle fsck::")
    assert not error.endswith("()")
    assert ok == "ok: repo/good.abhi"
