"""A sync with a view or ignore rules reads only what has changed, and gives what reading everything would."""

import os
import random
from pathlib import Path

import pytest
from leaks import add, add_turn, in_database, quote

from abhi import memory
from abhi.history import commits, reachable
from abhi.model.kinds import NODES
from abhi.recall.index import Scope
from abhi.remote import registry
from abhi.remote.protocol import FetchResult
from abhi.sharing.push_filter import share_for
from abhi.snapshot import changes
from abhi.snapshot.snapshot import Snapshot
from abhi.workspace.draft import editing, lookup

SEEDS = range(int(os.environ.get("SEEDS", 1)))  # set it to try more histories
VIEWS = [("--project", "shop"), ("--no-transcripts",), ("--session-id", "s0"), ()]


def share(machine):
    return share_for(machine.workspace, registry.find(machine.workspace.store, None), FetchResult(Snapshot()))


def change_something(machine, chance):
    workspace, words = machine.workspace, f"Words {chance.randrange(8)}."
    ids = sorted(workspace.store.listing.node_ids(Scope()))
    scope = {"project": chance.choice(["shop", "shop", "home"]), "session_id": f"s{chance.randrange(6)}"}
    label, quotes = chance.choice(["Salary", "Port", "Rent"]), [quote(words, f"s{chance.randrange(8)}")]
    action = chance.choice(
        ["add", "quoting", "turn", "link", "edit", "quote", "move", "private", "rm"] if ids[1:] else ["add"]
    )
    if action in ("add", "quoting"):
        evidence = quotes if action == "quoting" else ()
        add(machine, words, label=label, node_type="decision", evidence_records=evidence, **scope)
    elif action == "turn":
        add_turn(machine, words, **scope)
    elif action == "link":
        source, target = chance.sample(ids, 2)
        memory.link(workspace, source, "relates_to", target)
    elif action == "rm":
        memory.remove(workspace, chance.choice(ids))
    elif action == "quote":
        with editing(workspace, "edit") as draft:
            draft.update(lookup(draft.graph, chance.choice(ids), NODES), {"evidence_records": quotes})
    else:
        fields = {
            "edit": {"label": label},
            "move": {"project": scope["project"]},
            "private": {"private": chance.random() < 0.5},
        }
        memory.edit(workspace, chance.choice(ids), **fields[action])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("view", VIEWS, ids=str)
def test_following_changes_gives_the_share_that_starting_anew_does(folder, laptop, view, seed):
    Path(".abhiignore").write_text("*/*/salary\n")
    folder.init(laptop, "--no-encrypt", *view)
    chance = random.Random(seed)
    for _ in range(8):
        for _ in range(5):
            change_something(laptop, chance)
            followed = share(laptop)
        with laptop.workspace.store.writing():
            reachable.drop_unreachable(laptop.workspace.store)
        anew = share(laptop)
        assert not any(changes.between(followed.snapshot, anew.snapshot).values())
        assert followed.ignored == anew.ignored


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("view", VIEWS, ids=str)
def test_machines_settle_and_the_whole_remote_has_nothing_that_a_pull_passed_over(folder, laptop, desktop, view, seed):
    laptop.folder.mkdir()
    (laptop.folder / ".abhiignore").write_text("*/*/salary\n")
    folder.init(laptop, "--no-encrypt", *view)
    folder.clone(desktop)
    chance = random.Random(seed)
    for _ in range(8):
        one = chance.choice([laptop, desktop])
        for _ in range(3):
            change_something(one, chance)
        memory.sync(one.workspace)
    for one in (laptop, desktop) * 3:
        memory.sync(one.workspace)
    for one in (laptop, desktop):
        assert not memory.pull_remote(one.workspace, dry_run=True).pulled.changed  # which merges the whole of both
        assert not memory.push(one.workspace).pushed.changed
        one.run("fsck")


def test_a_small_change_reads_a_small_part_of_the_memory(folder, laptop, desktop, monkeypatch):
    with editing(laptop.workspace, "add") as draft:
        for number in range(3000):
            draft.create(NODES, {"content": f"Fact {number}.", "project": "home" if number % 2 else "shop"})
    folder.init(laptop, "--no-encrypt", "--project", "shop")
    laptop.run("sync")
    folder.clone(desktop)
    for one in (desktop, laptop):
        add(one, f"From {one.folder.name}.", project="shop")
    desktop.run("sync")
    read, original = set(), Snapshot.read_or_none

    def counting(snapshot, wanted):
        read.update(wanted := list(wanted))
        return original(snapshot, wanted)

    monkeypatch.setattr(Snapshot, "read_or_none", counting)
    synced = memory.sync(laptop.workspace)
    assert synced.pulled.changes.nodes_created == synced.pushed.changes.nodes_created == 1
    assert len(read & {*commits.working(laptop.workspace.store).tree[NODES]}) <= 4


@pytest.mark.parametrize("hidden", [{"private": True}, {"node_type": "preference"}], ids=min)
def test_a_decision_that_arrives_meets_one_that_stays_on_this_machine(folder, laptop, desktop, hidden):
    Path(".abhiignore").write_text("*/preference/*\n")
    add(laptop, "Use tabs.", **{"label": "Indent", "node_type": "decision", "project": "shop"} | hidden)
    folder.init(laptop, "--no-encrypt", "--project", "shop")
    laptop.run("sync")
    folder.clone(desktop)
    add(desktop, "Use spaces.", label="Indent", node_type="decision", project="shop")
    desktop.run("sync")
    assert len(laptop.json("sync")["pulled"]["conflicts"]) == 1


def test_a_purge_leaves_nothing_in_the_cache(folder, laptop):
    Path(".abhiignore").write_text("*/preference/*\n")
    add(laptop, "Zorblax is shared.")
    add(laptop, "Zorblax is ignored.", node_type="preference", session_id="s1")
    folder.init(laptop, "--no-encrypt")
    laptop.run("sync")
    laptop.run("purge", "--matching", "Zorblax", "--yes")
    assert b"zorblax" not in in_database(laptop).lower()
    laptop.run("sync")
