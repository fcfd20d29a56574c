"""Folders that a sync tool carries: files come late, in part and twice, and nothing is locked."""

import itertools
import shutil
import tempfile
from pathlib import Path

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from machines import Machine

from abhi import canonical, memory
from abhi.errors import WaggleError
from abhi.history import commits
from abhi.remote import backends, object_remote
from abhi.verbs.sync import clone, prune, pull_remote, push, remote, sync


def contents(top):
    return {path.relative_to(top): path.read_bytes() for path in sorted(Path(top).rglob("*")) if path.is_file()}


def deliver(top, files):
    for path, data in files.items():
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).write_bytes(data)


def holds(data, text):
    """Whether any zstd frame in these bytes has the text."""
    magic = b"\x28\xb5\x2f\xfd"
    frames = (magic + rest for rest in data.split(magic)[1:])
    return any(text in zstandard.ZstdDecompressor().decompressobj().decompress(frame) for frame in frames)


def on_remote(top, text):
    return any(holds(data, text) for data in contents(top).values())


@pytest.fixture
def copies(tmp_path, laptop, desktop):
    """One plain remote as two machines see it."""
    here, there = tmp_path / "here", tmp_path / "there"
    laptop.run("remote", "init", here, "--no-encrypt")
    laptop.add("First.")
    laptop.run("push")
    shutil.copytree(here, there)
    desktop.run("clone", there)
    return here, there


@pytest.mark.parametrize("late", [".pack", ".head"])
def test_a_push_is_pending_until_all_of_it_has_arrived(copies, laptop, desktop, late):
    here, there = copies
    laptop.add("Second.")
    laptop.run("push")
    new = {path: data for path, data in contents(here).items() if path not in contents(there)}
    deliver(there, {path: data[:-9] if path.suffix == late else data for path, data in new.items()})
    desktop.add("Third.")
    assert "Pending: 1 push has not wholly arrived" in desktop.run("sync").out
    assert desktop.texts() == ["First.", "Third."]
    assert "not wholly arrived" in desktop.run("remote", "prune", code=2).err

    deliver(there, {path.with_stem(f"{path.stem} (conflicted copy 2)"): data for path, data in new.items()})
    assert desktop.json("sync")["pending"] == 0
    assert desktop.texts() == ["First.", "Second.", "Third."]
    assert len(list(there.rglob("*.head"))) == 1


def test_a_sound_copy_is_read_in_place_of_a_spoilt_one(copies, laptop, machine):
    here, _ = copies
    for path in [*here.rglob("*.pack"), *here.rglob("*.head")]:
        shutil.copy(path, path.with_stem(f"{path.stem}.sync-conflict-20260101-ABCDEFG"))
        path.write_bytes(bytes(path.stat().st_size))
        path.with_name(".DS_Store").write_bytes(b"junk")
    (third := machine("third")).run("clone", here)
    assert third.texts() == ["First."]


def test_a_stale_head_brings_back_nothing(copies, laptop):
    here, there = copies
    laptop.run("rm", laptop.json("grep", "First")["hits"][0]["id"])
    laptop.run("sync")
    deliver(here, contents(there))
    laptop.run("sync")
    assert laptop.texts() == []
    assert len(list(here.rglob("*.head"))) == 1


def test_a_folder_that_is_not_mounted_is_neither_read_nor_written(copies, laptop):
    here, _ = copies
    shutil.rmtree(here)
    laptop.add("Second.")
    assert "mounted" in laptop.run("sync", code=2).err
    assert not here.exists()
    here.mkdir()
    assert "mounted" in laptop.run("push", code=2).err
    assert not contents(here)
    assert "mounted" in laptop.run("remote", "init", "usb", here / "usb" / "memory", "--no-encrypt", code=2).err


def test_of_two_inits_in_one_folder_the_later_is_told_how_to_join(tmp_path, laptop, desktop):
    here, there = tmp_path / "here", tmp_path / "there"
    for one, top in ((laptop, here), (desktop, there)):
        one.run("remote", "init", top, "--no-encrypt")
        one.add(f"From {top.name}.")
        one.run("sync")
    deliver(there, contents(here))
    assert "the other was first" in desktop.run("sync", code=2).err
    desktop.run("remote", "remove", "origin")
    desktop.run("clone", there)
    desktop.run("sync")
    deliver(here, contents(there))
    laptop.run("sync")
    assert laptop.texts() == desktop.texts() == ["From here.", "From there."]


def test_a_plain_key_file_beside_an_encrypted_one_is_not_joined(folder, tmp_path, laptop, desktop, machine):
    desktop.run("remote", "init", tmp_path / "plain", "--no-encrypt")
    folder.init(laptop)
    deliver(Path(folder.url), contents(tmp_path / "plain"))
    assert "not encrypted" in folder.clone(machine("third"), code=2).err


def test_prune_removes_purged_text_which_no_sync_brings_back_here(copies, laptop, machine):
    here, _ = copies
    id = laptop.add("A regrettable remark.")
    laptop.run("sync")
    assert "waggle remote prune" in laptop.run("purge", id, "--yes").out
    laptop.run("sync")
    frames = laptop.workspace.store.db.column("SELECT frame FROM object")
    assert not any(holds(frame, b"regrettable") for frame in frames)
    assert on_remote(here, b"regrettable")

    assert laptop.json("remote", "prune")["pruned"]["kept_files"] == 0
    assert not on_remote(here, b"regrettable")
    (third := machine("third")).run("clone", here)
    assert third.hash == laptop.hash


def test_a_push_that_crossed_a_prune_is_mended_by_its_machine(copies, laptop, desktop):
    here, there = copies
    before = contents(there)
    desktop.run("link", desktop.add("Second."), "relates_to", desktop.add("Third."))
    desktop.run("push")
    desktop.add("Fourth.")
    desktop.run("push")
    laptop.add("Fifth.")
    laptop.run("remote", "prune")
    for path in before.keys() - contents(here).keys():
        (there / path).unlink(missing_ok=True)
    deliver(there, contents(here))
    assert desktop.json("sync")["pending"] == 0
    deliver(here, contents(there))
    laptop.run("sync")
    assert len(laptop.texts()) == 5


def test_prune_keeps_a_pack_whose_head_is_on_its_way(copies, laptop, desktop):
    here, there = copies
    desktop.add("Second.")
    desktop.run("push")
    deliver(here, {path: data for path, data in contents(there).items() if path.suffix == ".pack"})
    assert laptop.json("remote", "prune")["pruned"]["kept_files"] == 1
    assert on_remote(here, b"Second.")


def test_lost_packs_are_sent_again_and_damaged_ones_are_replaced_on_request(copies, laptop, machine):
    here, _ = copies
    next(here.rglob("*.pack")).unlink()
    assert laptop.json("sync")["bytes_sent"]
    for path in [*here.rglob("*.pack"), *here.rglob("*.head")]:
        path.write_bytes(bytes(path.stat().st_size))
    assert "prune --all" in laptop.run("sync", code=2).err
    laptop.run("remote", "prune", "--all")
    (third := machine("third")).run("clone", here)
    assert third.texts() == ["First."]


def test_broken_transfers_resume_and_only_missing_chunks_travel(folder, laptop, desktop, monkeypatch):
    def break_off(_doing, done, total):
        if done > total * 0.7:
            raise WaggleError("the line dropped")

    ids = (canonical.derived_id("node", number) for number in itertools.count())
    monkeypatch.setattr(canonical, "random_id", lambda: next(ids))  # ids decide the sizes of chunks
    monkeypatch.setattr(object_remote, "PACK_BYTES", 1000)
    with laptop.workspace.store.writing():
        for number in range(1500):
            memory.add(laptop.workspace, f"Fact {number}.")
    folder.join(laptop, desktop)
    with pytest.raises(WaggleError, match="dropped"):
        push.push(laptop.workspace, progress=break_off)
    rest = push.push(laptop.workspace).bytes_sent
    size = sum(map(len, folder.files().values()))
    assert rest < size / 2

    with pytest.raises(WaggleError, match="dropped"):
        pull_remote.pull_remote(desktop.workspace, progress=break_off)
    assert desktop.texts() == []
    assert clone.clone(desktop.workspace, folder.url).bytes_received < size / 2
    assert desktop.hash == laptop.hash

    laptop.add("One more.")
    assert sync.sync(laptop.workspace).bytes_sent < size / 2
    assert sync.sync(desktop.workspace).bytes_received < size / 2


def test_a_head_that_is_replaced_while_it_is_read_is_looked_for_again(copies, laptop, machine, monkeypatch):
    here, _ = copies
    (third := machine("third")).run("remote", "add", here)
    read = backends.FolderBackend.read

    def read_after_a_push(*arguments):
        monkeypatch.setattr(backends.FolderBackend, "read", read)
        memory.add(laptop.workspace, "Second.")
        push.push(laptop.workspace)
        return read(*arguments)

    monkeypatch.setattr(backends.FolderBackend, "read", read_after_a_push)
    third.run("pull")
    assert third.texts() == ["First.", "Second."]


class Carrier:
    """Carries single files and deletions between three copies of a folder, in any order."""

    def __init__(self, tops):
        self.tops, self.ever, self.deleted = tops, {}, set()

    def around(self, top, action):
        before = contents(top)
        try:
            action()
        finally:
            after = contents(top)
            self.ever |= {path: data for path, data in after.items() if path not in before}
            self.deleted |= before.keys() - after.keys()

    def carry(self, top, how, pick):
        paths = [path for path in self.ever if path.suffix != ".key" and (how != "delete" or path in self.deleted)]
        if not paths:
            return
        path = paths[-1 - pick % len(paths)]
        if how == "delete":
            (top / path).unlink(missing_ok=True)
        elif how != "cut" or not (top / path).exists():
            name = path.with_stem(f"{path.stem} (1)") if how == "copy" else path
            deliver(top, {name: self.ever[path][: -5 if how == "cut" else None]})

    def settle(self):
        for top in self.tops:
            shutil.rmtree(top)
            deliver(top, {path: data for path, data in self.ever.items() if path not in self.deleted})


ACTIONS = ["add", "remove", "sync", "sync", "prune", "whole", "whole", "whole", "cut", "copy", "delete"]


@settings(max_examples=8)
@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from(ACTIONS), st.integers(0, 5)), min_size=25, max_size=50))
def test_machines_converge_however_their_files_are_carried(steps):
    with tempfile.TemporaryDirectory() as scratch:
        tops = [Path(scratch, f"copy{number}") for number in range(3)]
        machines = [Machine(f"m{number}", Path(scratch, f"m{number}")) for number in range(3)]
        spaces, carrier, alive = [one.workspace for one in machines], Carrier(tops), {}
        carrier.around(tops[0], lambda: remote.init_remote(spaces[0], str(tops[0]), encrypt=False))
        for space, top in zip(spaces[1:], tops[1:], strict=True):
            deliver(top, carrier.ever)
            remote.add_remote(space, str(top))

        def exchange(number, verb):
            try:
                carrier.around(tops[number], lambda: verb(spaces[number]))
            except WaggleError as error:
                assert "nothing was pruned" in str(error)

        for step, (number, action, pick) in enumerate(steps):
            if action == "add":
                alive[memory.add(spaces[number], f"Fact {step}.").id] = f"Fact {step}."
            elif action == "remove":
                for id in list(spaces[number].store.graph.visible("nodes", alive))[:1]:
                    memory.remove(spaces[number], id)
                    del alive[id]
            elif action in ("sync", "prune"):
                exchange(number, sync.sync if action == "sync" else prune.prune_remote)
            else:
                carrier.carry(tops[number], action, pick)
        for number in (0, 1, 2, 0, 1):
            carrier.settle()
            exchange(number, sync.sync)
        assert machines[0].texts() == sorted(alive.values())
        assert len({commits.working(space.store).root for space in spaces}) == 1
        for space in spaces:
            space.close()
