"""Shutting a reader out of a remote, and what the other machines see of it."""

import shutil
from itertools import count
from pathlib import Path

import pytest
from machines import FIXTURES

from abhi.crypto.audience import new_audience
from abhi.remote import backends, key_changes, key_file, registry
from abhi.verbs.sync.push import push
from abhi.verbs.sync.remote_readers import rekey

OLD, NEW = "the passphrase of last year", "four new random words"


def public_key(machine):
    return str(machine.workspace.keys.ring.new())


def team(site, laptop, *others):
    """`laptop` makes the remote, with one node, and the others join by their own keys. Returns those keys."""
    site.init(laptop)
    keys = [public_key(other) for other in others]
    laptop.run("remote", "add-recipient", *keys, "--for", "me")
    laptop.add("Before")
    laptop.run("sync")
    for other in others:
        other.run("clone", site.url, *site.options, "--for", "me")
    return keys


def carry_on(site, machine, rekeyed):
    """Sync after a rekey. A file cannot prove where its new key comes from, so it asks for the fingerprint."""
    if site.kind == "file":
        assert "--fingerprint" in machine.run("sync", code=2).err
        machine.run("clone", site.url, "--fingerprint", rekeyed["fingerprint"])
    machine.run("sync")


def test_a_removed_reader_gets_nothing_new_and_the_others_carry_on(site, laptop, desktop, machine):
    leaver = machine("leaver")
    staying, leaving = team(site, laptop, desktop, leaver)
    before = site.files()
    desktop.add("Not yet pushed")
    rekeyed = laptop.json("remote", "remove-recipient", leaving)
    assert [reader["key"] for reader in rekeyed["removed"]] == [leaving]
    assert not before.items() & site.files().items()
    laptop.add("After")
    laptop.run("sync")
    carry_on(site, desktop, rekeyed)
    laptop.run("sync")
    assert laptop.texts() == desktop.texts() == ["After", "Before", "Not yet pushed"]
    listed = desktop.json("remote", "readers")
    assert (listed["fingerprint"], len(listed["readers"])) == (rekeyed["fingerprint"], 2)
    assert [reader["key"] for reader in listed["readers"] if reader["own"]] == [staying]

    stored = site.files()
    assert "nothing was exchanged" in leaver.run("sync", code=2).err
    leaver.run("remote", "add-recipient", leaving, code=2)
    leaver.run("remote", "remove", "origin")
    leaver.run("clone", site.url, *site.options, "--fingerprint", rekeyed["fingerprint"], code=2)
    assert (leaver.texts(), site.files()) == (["Before"], stored)


def test_a_passphrase_is_changed_and_the_old_one_opens_nothing(folder, laptop, desktop, machine):
    laptop.run("remote", "init", folder.url, WAGGLE_PASSPHRASE=OLD)
    desktop.run("clone", folder.url, WAGGLE_PASSPHRASE=OLD)
    laptop.add("Before")
    laptop.run("sync")
    assert "needs a new one" in laptop.run("remote", "rekey", code=2, WAGGLE_PASSPHRASE=OLD).err
    assert "shut this machine out" in laptop.run("remote", "rekey", "--no-passphrase", code=2).err
    assert "is the old one" in laptop.run("remote", "rekey", "--new-passphrase-env", "NEXT", code=2, NEXT=OLD).err
    laptop.run("remote", "rekey", "--new-passphrase-env", "NEXT", NEXT=NEW)
    assert "new passphrase" in desktop.run("sync", code=2, WAGGLE_PASSPHRASE=OLD).err
    desktop.run("sync", WAGGLE_PASSPHRASE=NEW)
    desktop.run("sync")
    assert desktop.texts() == ["Before"]


def test_a_machine_follows_over_several_changes_of_key(folder, laptop, desktop):
    team(folder, laptop, desktop)
    for _ in range(2):
        laptop.run("remote", "rekey")
    laptop.add("After")
    laptop.run("sync")
    desktop.run("sync")
    assert desktop.texts() == ["After", "Before"]


class Interrupted(BaseException):
    pass


def at_write(monkeypatch, number, action):
    """Run `action` once, just before the `number`th write to a folder or change of a kept key. Returns its runs."""
    counter, ran = count(), []

    def watch(owner, name):
        original = getattr(owner, name)

        def watched(*arguments):
            if next(counter) == number:
                ran.append(number)
                action()
            return original(*arguments)

        monkeypatch.setattr(owner, name, watched)

    for owner, name in [
        (backends.FolderBackend, "write"),
        (backends.FolderBackend, "delete"),
        (registry, "switch_key"),
    ]:
        watch(owner, name)
    return ran


def interrupt():
    raise Interrupted


@pytest.mark.parametrize("step", [2, 3, 4], ids=["before the key file", "after it", "before the old one goes"])
def test_a_rekey_that_breaks_off_loses_nothing(folder, laptop, desktop, machine, monkeypatch, step):
    team(folder, laptop, desktop)
    desktop.add("Only on the remote")
    desktop.run("push")
    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        at_write(patch, step, interrupt)
        laptop.run("remote", "rekey")
    folder.clone(fresh := machine("fresh"))
    assert fresh.texts() == ["Before", "Only on the remote"]
    laptop.run("remote", "rekey")
    assert len(folder.files()) == 3  # a key file, a head and a pack
    desktop.run("sync")
    laptop.run("pull")
    assert laptop.texts() == fresh.texts()


def test_a_files_rekey_that_breaks_off_after_the_write_is_taken_up(file, laptop, desktop, monkeypatch):
    team(file, laptop, desktop)
    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        at_write(patch, 0, interrupt)
        laptop.run("remote", "rekey")
    carry_on(file, desktop, laptop.json("remote", "readers"))


@pytest.mark.parametrize(("first", "step"), [("rekey", 2), ("rekey", 3), ("push", 0), ("push", 2)])
def test_a_push_and_a_rekey_that_cross_both_hold(folder, laptop, desktop, machine, monkeypatch, first, step):
    team(folder, laptop, desktop)
    desktop.add("Crossing")
    commands = {"rekey": lambda: rekey(laptop.workspace), "push": lambda: push(desktop.workspace)}
    outer = commands.pop(first)
    ran = at_write(monkeypatch, step, *commands.values())
    outer()
    assert ran
    folder.clone(fresh := machine("fresh"))
    assert fresh.texts() == ["Before", "Crossing"]
    current = registry.find(laptop.workspace.store, None).id
    assert all(current in name for name in folder.files())


def test_a_push_that_a_sync_tool_delivers_after_the_rekey_is_sent_again(folder, laptop, desktop, tmp_path):
    team(folder, laptop, desktop)
    shutil.copytree(folder.url, tmp_path / "before")
    desktop.add("Late")
    desktop.run("push")
    shutil.move(folder.url, tmp_path / "late")
    shutil.move(tmp_path / "before", folder.url)
    laptop.run("remote", "rekey")
    shutil.copytree(tmp_path / "late", folder.url, dirs_exist_ok=True)
    laptop.run("sync")
    assert laptop.texts() == ["Before"]  # a removed reader could have written it
    desktop.run("sync")
    laptop.run("remote", "prune")
    laptop.run("pull")
    assert (laptop.texts(), len(folder.files())) == (["Before", "Late"], 3)


def test_a_rekey_waits_for_a_push_that_is_arriving_unless_forced(folder, laptop, desktop):
    team(folder, laptop, desktop)
    packs = set(Path(folder.url).rglob("*.pack"))
    desktop.add("Arriving")
    desktop.run("push")
    (set(Path(folder.url).rglob("*.pack")) - packs).pop().unlink()
    assert "has not wholly arrived" in laptop.run("remote", "rekey", code=2).err
    laptop.run("remote", "rekey", "--force")
    desktop.run("sync")
    laptop.run("sync")
    assert laptop.texts() == ["Arriving", "Before"]


@pytest.mark.parametrize("site", ["file", "folder"], indirect=True)
def test_an_older_state_of_the_place_gets_nothing_from_a_machine_that_has_the_new_key(site, laptop, desktop):
    (leaving,) = team(site, laptop, desktop)
    before = site.files()
    laptop.run("remote", "remove-recipient", leaving)
    for name in site.files():
        Path(name).unlink()
    for name, data in before.items():
        site.put(name, data)
    laptop.add("After")
    for command in (["sync"], ["clone", site.url, *site.options]):
        assert "nothing was exchanged" in laptop.run(*command, code=2).err
    assert site.files() == before


@pytest.mark.parametrize("staged_id", ["lower", "between", "same"])
def test_a_key_file_from_a_removed_reader_is_followed_by_nobody(folder, laptop, desktop, machine, staged_id):
    leaver = machine("leaver")
    _, leaving = team(folder, laptop, desktop, leaver)
    everyone = [
        laptop.workspace.keys.ring.public_key(one["key"]) for one in laptop.json("remote", "readers")["readers"]
    ]
    rekeyed = laptop.json("remote", "remove-recipient", leaving)
    (old, old_key), new_id = (
        registry.with_key(leaver.workspace.store, "origin"),
        registry.find(laptop.workspace.store, None).id,
    )
    id = {"lower": "0" * 24, "between": new_id[:12] + "f" * 12, "same": new_id}[staged_id]
    claims = dict.fromkeys([old.id, new_id], key_changes.proof_of(old_key))
    key_file.write(
        backends.FolderBackend(Path(folder.url)),
        key_file.RemoteDescriptor(1, id, old.bounds, claims),
        new_audience(None, everyone),
    )
    stored = folder.files()
    desktop.add("After")
    assert "cannot verify" in desktop.run("sync", code=2).err
    assert folder.files() == stored
    if staged_id != "same":  # under its own id, a machine ignores key files that its key does not open
        assert "cannot verify" in laptop.run("sync", code=2).err
    assert laptop.json("remote", "rekey", "--overrule")["readers"] == rekeyed["readers"]
    desktop.run("sync")
    leaver.run("sync", code=2)
    laptop.run("sync")
    assert (laptop.texts(), leaver.texts()) == (["After", "Before"], ["Before"])


def test_two_rekeys_at_once_stop_both_until_one_overrules(folder, laptop, desktop, tmp_path):
    team(folder, laptop, desktop)
    shutil.copytree(folder.url, tmp_path / "before")
    desktop.run("remote", "rekey")
    desktop.add("Meanwhile")
    desktop.run("sync")
    shutil.move(folder.url, tmp_path / "other")
    shutil.move(tmp_path / "before", folder.url)
    laptop.run("remote", "rekey")
    shutil.copytree(tmp_path / "other", folder.url, dirs_exist_ok=True)
    assert all("--overrule" in one.run("sync", code=2).err for one in (laptop, desktop))
    rekeyed = laptop.json("remote", "rekey", "--overrule")
    desktop.run("sync", code=2)
    assert "does not have that fingerprint" in desktop.run("clone", folder.url, "--fingerprint", "0" * 24, code=2).err
    desktop.run("clone", folder.url, "--fingerprint", rekeyed["fingerprint"])
    desktop.run("sync")
    laptop.run("sync")
    assert laptop.texts() == ["Before", "Meanwhile"]


def test_a_remote_of_the_first_release_is_rekeyed_whole(laptop, desktop, tmp_path):
    frozen = FIXTURES / "frozen" / "0.1.0"
    shutil.copytree(frozen / "remote-encrypted", tmp_path / "remote")
    laptop.run("clone", tmp_path / "remote", WAGGLE_PASSPHRASE="tide pool")
    laptop.run("remote", "rekey", "--new-passphrase-env", "NEXT", NEXT=NEW)
    desktop.run("clone", tmp_path / "remote", WAGGLE_PASSPHRASE=NEW)
    assert desktop.texts()
    assert desktop.hash == laptop.hash


def test_vectors_survive_a_rekey(folder, laptop, desktop):
    folder.init(laptop)
    laptop.add("Has a vector")
    laptop.run("search", "vector")
    laptop.run("push")
    laptop.run("remote", "rekey")
    folder.clone(desktop)
    assert desktop.workspace.store.vectors.count() == 1
