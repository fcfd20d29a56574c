"""What holds for every kind of remote."""

import errno
import json
import os

import pytest

from abhi.snapshot.vectors import Model, text_key

MODEL = Model("test", 4)
TOKEN = "ghp_" + "Zk8Qw3Rt7Yp2Lm9Xc4Vb6Nn1Hj5Gf0DsAe7U"


def test_two_machines_exchange_adds_edits_and_deletions(site, laptop, desktop):
    kept, dropped = laptop.add("We use PostgreSQL."), laptop.add("We use Redis.")
    site.init(laptop)
    assert laptop.run("push").out == "Pushed to origin: 2 nodes created\n"
    site.clone(desktop)
    desktop.run("edit", kept, "--content", "We use PostgreSQL 17.")
    laptop.run("rm", dropped)
    for one in (desktop, laptop, desktop):
        one.run("sync")
    assert laptop.texts() == ["We use PostgreSQL 17."]
    assert laptop.hash == desktop.hash

    before = site.files()
    assert laptop.run("sync").out == "Already up to date.\n"
    assert site.files() == before


def test_a_push_keeps_work_that_it_has_not_seen(site, laptop, desktop, machine):
    site.join(laptop, desktop)
    for one, text in ((laptop, "Ship on Friday."), (desktop, "Lunch is at noon.")):
        one.add(text)
        one.run("push")
    assert desktop.texts() == ["Lunch is at noon."]
    site.clone(third := machine("third"))
    assert third.texts() == ["Lunch is at noon.", "Ship on Friday."]


def test_edits_to_one_field_become_a_conflict_on_both_machines(site, laptop, desktop):
    id = laptop.add("The port is 80.")
    site.init(laptop)
    laptop.run("sync")
    site.clone(desktop)
    laptop.run("edit", id, "--content", "The port is 443.")
    desktop.run("edit", id, "--content", "The port is 8080.")
    laptop.run("sync")
    assert len(desktop.json("sync")["pulled"]["conflicts"]) == 1
    assert "1 conflict" in laptop.run("pull").out
    assert laptop.hash == desktop.hash


def test_only_the_view_leaves_and_narrower_machines_delete_nothing(site, laptop, desktop, machine):
    laptop.add("Prices are in euros.", "--project", "shop")
    laptop.add("My salary is high.", "--project", "shop", "--private")
    laptop.add("Dentist on Monday.", "--project", "home")
    site.init(laptop, "--project", "shop")
    assert laptop.json("sync")["pushed"]["projects"] == ["shop"]

    site.clone(desktop)
    (desktop.folder / ".abhiignore").write_text("shop/*/prices*\nshop/*/draft*\n")
    for text, project in (("Draft of a rant.", "shop"), ("We ship by rail.", "shop"), ("Buy milk.", "home")):
        desktop.add(text, "--project", project)
    assert desktop.json("sync")["pushed"]["ignored"] == 2

    site.clone(third := machine("third"))
    assert third.texts() == ["Prices are in euros.", "We ship by rail."]


def test_a_purge_reaches_a_record_that_has_left_the_view(site, laptop, desktop):
    id = laptop.add("A regrettable remark.", "--project", "shop")
    site.init(laptop, "--project", "shop")
    laptop.run("push")
    site.clone(desktop)
    laptop.run("edit", id, "--project", "home", "--content", "Second thoughts.")
    assert not laptop.json("sync")["pushed"]["changed"]
    laptop.run("purge", id, "--yes")
    assert laptop.json("push")["pushed"]["projects"] == ["shop"]
    desktop.run("sync")
    assert desktop.texts() == []
    assert not laptop.json("sync")["pushed"]["changed"]


def test_vectors_travel_with_their_texts_and_no_others(site, laptop, desktop):
    texts = {"Shared.": ("--project", "shop"), "Other.": (), "Mine.": ("--project", "shop", "--private")}
    for text, options in texts.items():
        laptop.add(text, *options)
    keys = [*map(text_key, texts)]
    laptop.workspace.store.vectors.put(MODEL, dict.fromkeys(keys, b"\1\2\3\4"))
    site.init(laptop, "--project", "shop")
    laptop.run("push")
    site.clone(desktop)
    assert desktop.workspace.store.vectors.get(MODEL, keys) == [b"\1\2\3\4", None, None]


def test_a_secret_stays_here_until_it_is_forced_and_then_stops_nobody(site, laptop, desktop):
    site.join(laptop, desktop)
    before = site.files()
    laptop.add(f"The token is {TOKEN}")
    refused = laptop.run("sync", code=2)
    assert "secret" in refused.err
    assert TOKEN not in refused.err
    assert site.files() == before

    assert laptop.json("push", "--force")["pushed"]["allowed_secrets"] == 1
    desktop.add("Harmless.")
    assert desktop.json("sync")["pushed"]["nodes_created"] == 1


def test_a_recipient_joins_only_once_admitted_and_needs_no_key_afterwards(site, laptop, desktop):
    laptop.add("We use PostgreSQL.")
    site.init(laptop)
    laptop.run("push")
    key = desktop.json("key", "new")["public_key"]
    assert "no identity here opens it" in desktop.run("clone", site.url, *site.options, code=2).err
    assert desktop.json("remote", "list") == {"remotes": []}

    laptop.run("remote", "add-recipient", "--for", "me", key)
    desktop.run("clone", site.url, *site.options, "--for", "me")
    desktop.add("And Redis.")
    desktop.run("sync", WAGGLE_KEYS_DIR="nowhere")
    laptop.run("pull", "origin")
    assert laptop.texts() == ["And Redis.", "We use PostgreSQL."]


def test_names_and_bytes_show_nothing_of_an_encrypted_remote(site, laptop):
    laptop.add("We use PostgreSQL.", "--project", "moonshot")
    site.init(laptop, "--project", "moonshot")
    laptop.run("push")
    stored = b"".join(path.encode() + data for path, data in site.files().items())
    zstd_frame = b"\x28\xb5\x2f\xfd"
    for clue in (b"PostgreSQL", b"moonshot", laptop.hash[7:23].encode(), zstd_frame):
        assert clue not in stored


def test_a_second_init_is_refused(site, laptop, desktop):
    site.init(laptop)
    before = site.files()
    assert "waggle clone" in desktop.run("remote", "init", site.url, *site.options, "--no-encrypt", code=2).err
    assert site.files() == before


def test_what_was_purged_stays_out_of_a_memory_that_is_empty_again(folder, laptop, desktop):
    folder.init(laptop)
    laptop.add("Stays")
    laptop.add("Regrettable")
    laptop.run("sync")
    folder.clone(desktop)
    for command in (["undo"], ["purge", "--matching", "Regrettable", "--yes"], ["gc", "--keep-days", 0], ["pull"]):
        desktop.run(*command)
    assert desktop.texts() == ["Stays"]


def test_a_pull_that_was_undone_comes_again(site, laptop, desktop):
    site.join(laptop, desktop)
    desktop.add("Mine.")
    desktop.run("sync")
    laptop.add("Theirs.")
    laptop.run("sync")
    assert "Would pull" in desktop.run("pull", "--dry-run").out
    assert desktop.texts() == ["Mine."]

    desktop.run("pull")
    desktop.run("undo")
    assert not desktop.json("push")["pushed"]["changed"]
    assert desktop.texts() == ["Mine."]
    desktop.run("sync")
    assert desktop.texts() == ["Mine.", "Theirs."]


@pytest.mark.parametrize("options", [(), ("--no-encrypt",)], ids=["encrypted", "plain"])
def test_a_corrupt_remote_is_an_error_that_changes_neither_side(site, laptop, desktop, options):
    site.init(laptop, *options)
    site.clone(desktop)
    laptop.add("We use PostgreSQL.")
    laptop.run("push")
    desktop.add("Mine.")
    path, data = max(site.files().items(), key=lambda item: len(item[1]))
    site.put(path, data[:-900] + bytes(byte ^ 1 for byte in data[-900:]))
    before = site.files(), desktop.hash
    assert "damaged" in desktop.run("sync", code=2).err
    assert (site.files(), desktop.hash) == before
    desktop.run("fsck")


def test_a_read_only_remote_is_an_error_and_can_still_be_pulled(site, laptop, desktop, monkeypatch):
    def read_only(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    site.join(laptop, desktop)
    laptop.add("Theirs.")
    laptop.run("push")
    desktop.add("Mine.")
    before = site.files()
    if site.s3:
        rule = {"Effect": "Deny", "Principal": "*", "Action": "s3:PutObject"}
        policy = {"Statement": [rule | {"Resource": f"arn:aws:s3:::{site.bucket}/*"}]}
        site.s3.put_bucket_policy(Bucket=site.bucket, Policy=json.dumps(policy))
    else:
        monkeypatch.setattr("tempfile.mkdtemp", read_only)  # permissions would not stop root
    assert "pulled 1 node created, but did not push: cannot write" in desktop.run("sync", code=2).err
    assert desktop.texts() == ["Mine.", "Theirs."]
    assert site.files() == before


def test_eight_processes_that_sync_at_once_converge(site, machine):
    machines = [machine(f"m{number}") for number in range(8)]
    site.join(*machines)
    texts = [f"Fact {number}." for number in range(8)]
    for one, text in zip(machines, texts, strict=True):
        one.add(text)
    for process in [one.spawn("sync") for one in machines]:
        _, errors = process.communicate()
        assert process.returncode == 0, errors
    for one in machines:
        one.run("pull")  # no second push, which could make up for a lost one
        assert one.texts() == texts
    assert len({one.hash for one in machines}) == 1
