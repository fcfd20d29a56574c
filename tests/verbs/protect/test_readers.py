"""Who can read an encrypted file that a team shares, and shutting someone out."""

import io
from pathlib import Path

import pytest
from git_team import FILE, git, record, save, shop  # noqa: F401

from abhi.crypto.envelope import open_sealed
from abhi.errors import WaggleError

OLD, NEW = "four words are plenty", "five words are even better"


@pytest.fixture
def team(shop, machine, monkeypatch):  # noqa: F811
    """Ann, Bob and Eve read the file, and Bob has pulled it."""
    people = {name: machine(name) for name in ("ann", "bob", "eve")}
    for one in people.values():
        one.key = one.json("key", "new")["public_key"]
    ann, bob, _ = people.values()
    ann.add("At the start.")
    save(ann, *(word for one in people.values() for word in ("--recipient", one.key)), "--sign")
    bob.run("pull", FILE)
    for name, value in bob.env.items():  # git runs the driver as Bob
        monkeypatch.setenv(name, value)
    return people.values()


def opened(credentials):
    return open_sealed(io.BytesIO(Path(FILE).read_bytes()), credentials)[1]


def file_key(machine):
    return opened(machine.workspace.keys.credentials()).file_key


def readers(machine):
    return {reader["key"] for reader in machine.json("readers", "list", FILE)["readers"]}


def bob_works_while(bob, change):
    git("switch", "-qc", "side")
    bob.add("In flight.")
    save(bob)
    git("switch", "-q", "main")
    change()
    record()
    git("switch", "-q", "side")


def test_removing_a_reader_changes_the_key_and_keeps_the_signature(team):
    ann, bob, eve = team
    kept = file_key(eve)
    ann.run("readers", "remove", FILE, eve.key)
    assert readers(bob) == {ann.key, bob.key}
    assert "no identity here" in eve.run("show", FILE, code=2).err
    with pytest.raises(WaggleError):
        opened(kept)
    ann.run("fsck", FILE, "--require-signature")
    assert "is no reader" in ann.run("readers", "remove", FILE, eve.key, code=2).err
    assert "nobody could read" in ann.run("readers", "remove", FILE, ann.key, bob.key, code=2).err


@pytest.mark.parametrize(("verb", "driver"), [("rebase", True), ("merge", False)])
def test_a_removal_wins_over_a_commit_in_flight(team, verb, driver):
    ann, bob, eve = team
    if driver:
        bob.run("git", "install")
        record()
    bob_works_while(bob, lambda: ann.run("readers", "remove", FILE, eve.key))
    assert ("CONFLICT" in git(verb, "main", check=False)) != driver
    bob.run("pull", FILE)
    bob.run("commit", "-o", FILE)
    assert readers(ann) == {ann.key, bob.key}
    assert ann.texts(FILE) == ["At the start.", "In flight."]


def test_an_older_list_of_readers_does_not_come_back(team):
    ann, bob, eve = team
    ann.run("readers", "remove", FILE, eve.key)
    record()
    bob.run("pull", FILE)
    git("revert", "--no-edit", "HEAD")
    for machine in (ann, bob):
        machine.run("pull", FILE)
        assert eve.key in machine.run("commit", "-o", FILE, code=2).err


@pytest.mark.parametrize("in_flight", [False, True])
def test_nothing_is_written_to_an_added_reader_until_the_user_accepts(team, machine, in_flight):
    ann, bob, _ = team
    stranger = machine("stranger").json("key", "new")["public_key"]
    if in_flight:
        bob.run("git", "install")
        record()
        bob_works_while(bob, lambda: ann.run("readers", "add", FILE, stranger))
        assert "not approved" in git("merge", "main", check=False)
    else:
        ann.run("readers", "add", FILE, stranger)
        bob.add("In flight.")
    bob.run("pull", FILE)
    assert stranger in bob.run("commit", "-o", FILE, code=2).err
    assert bob.json("readers", "list", FILE)["unapproved"] == [stranger]
    bob.run("readers", "accept", FILE)
    bob.run("commit", "-o", FILE)
    assert stranger in readers(bob)
    assert "In flight." in ann.texts(FILE)


def test_a_passphrase_that_somebody_adds_is_a_new_reader(team):
    _, bob, eve = team
    eve.run("readers", "passphrase", FILE, "--new-passphrase-env", "NEW", NEW=NEW)
    bob.add("News.")
    assert "new passphrase" in bob.run("commit", "-o", FILE, code=2).err


def test_whoever_wrote_the_file_cannot_read_the_next_version_with_its_key(team):
    ann, bob, eve = team
    eve.run("convert", FILE, "-o", FILE, "--recipient", ann.key, "--recipient", bob.key)
    known_to_eve = file_key(bob)
    bob.add("News.")
    bob.run("commit", "-o", FILE)
    with pytest.raises(WaggleError):
        opened(known_to_eve)


@pytest.mark.parametrize("how", ["decrypted", "deleted"])
def test_a_file_that_has_lost_its_encryption_is_not_written_in_plain_text_unasked(team, how):
    _, bob, eve = team
    eve.run("convert", FILE, "-o", FILE, "--decrypt") if how == "decrypted" else Path(FILE).unlink()
    bob.add("News.")
    assert "--decrypt" in bob.run("commit", "-o", FILE, code=2).err
    bob.run("commit", "-o", FILE, "--decrypt")
    bob.run("commit", "-o", FILE)


def test_configured_recipients_limit_a_file_s_readers_at_first_contact(team):
    ann, bob, eve = team
    assert eve.key in bob.run("commit", "-o", FILE, code=2, WAGGLE_RECIPIENTS=ann.key).err


def test_a_new_passphrase_wins_over_a_commit_in_flight(shop, laptop, desktop, monkeypatch):  # noqa: F811
    monkeypatch.setenv("WAGGLE_PASSPHRASE", OLD)
    laptop.add("At the start.")
    save(laptop, "--encrypt")
    desktop.run("pull", FILE)
    bob_works_while(desktop, lambda: laptop.run("readers", "passphrase", FILE, "--new-passphrase-env", "NEW", NEW=NEW))
    assert "CONFLICT" in git("merge", "main", check=False)
    assert "WAGGLE_OLD_PASSPHRASE" in desktop.run("commit", "-o", FILE, code=2).err
    desktop.run("commit", "-o", FILE, WAGGLE_PASSPHRASE=NEW, WAGGLE_OLD_PASSPHRASE=OLD)
    assert "passphrase is wrong" in laptop.run("show", FILE, code=2).err
    assert laptop.json("show", FILE, WAGGLE_PASSPHRASE=NEW)["node_count"] == 2


def test_with_a_passphrase_too_a_removal_needs_it(team):
    ann, bob, eve = team
    ann.run("readers", "passphrase", FILE, "--new-passphrase-env", "NEW", NEW=NEW)
    assert "needs its passphrase" in ann.run("readers", "remove", FILE, eve.key, code=2).err
    assert "change that too" in ann.run("readers", "remove", FILE, eve.key, WAGGLE_PASSPHRASE=NEW).out
    ann.run("commit", "-o", FILE)
    both = ("--encrypt", "--recipient", ann.key, "--recipient", bob.key)
    assert ann.json("commit", "-o", FILE, *both, "--passphrase-env", "NEW", NEW=NEW)["unchanged"]
    ann.run("commit", "-o", FILE)
    assert not ann.json("readers", "passphrase", FILE, "--no-passphrase")["has_passphrase"]
    assert readers(bob) == {ann.key, bob.key}
