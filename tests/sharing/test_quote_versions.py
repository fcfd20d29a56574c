"""A reviewed node goes to other people under its own id, without its quotes, so that their changes come back to it."""

import pytest
from assistant import assistant, stored_by_assistant

from abhi import memory
from abhi.model.kinds import KINDS
from abhi.workspace.sources import opened

QUOTE = "between us, migraine again"


class ThroughAFile:
    def send(self, machine):
        machine.run("commit", "-o", "team.abhi", "--for", "others", "--project", "shop")

    def receive(self, machine):
        machine.run("pull", "team.abhi")


class ThroughAFolder:
    def __init__(self, first, second):
        first.run("remote", "init", "box", "--no-encrypt", "--for", "others", "--project", "shop")
        second.run("clone", "box", "--for", "others", "--project", "shop")

    def send(self, machine):
        machine.run("sync")

    receive = send


@pytest.fixture(params=["file", "folder"])
def carry(request, laptop, desktop):
    route = ThroughAFile() if request.param == "file" else ThroughAFolder(laptop, desktop)

    def carry(sender, receiver):
        route.send(sender)
        route.receive(receiver)
        assert "migraine" not in everything(desktop)

    return carry


@pytest.fixture
def node(laptop):
    id = stored_by_assistant(laptop, "The cache is Redis.", source_prompt=QUOTE)
    laptop.run("review", "--accept", id)
    return id


def everything(machine, source=None):
    with opened(machine.workspace) as sources:
        snapshot = sources.open(source).snapshot()
        return b"\n".join(line for kind in KINDS for line in snapshot.lines(kind)).decode()


def test_edits_go_both_ways_and_the_owner_keeps_the_quote(laptop, desktop, carry, node):
    carry(laptop, desktop)
    for editor, other, text in ((desktop, laptop, "It is Valkey."), (laptop, desktop, "It is Valkey 8.")):
        editor.run("edit", node, text)
        carry(editor, other)
        assert laptop.texts() == desktop.texts() == [text]
        assert laptop.json("show", node)["source_prompt"] == QUOTE


def test_both_name_a_conflict_alike_and_a_purge_passes_through_it(laptop, desktop, node):
    route = ThroughAFile()
    route.send(laptop)
    route.receive(desktop)
    laptop.run("edit", node, "It is Valkey.")
    desktop.run("edit", node, "It is Memcached.")
    route.send(desktop)
    route.receive(laptop)
    laptop.run("purge", "--matching", "Redis", "--yes")
    route.send(laptop)
    route.receive(desktop)
    assert "purge --pending" in desktop.run("status").out
    ours, theirs = (
        [(one.id, *(side.id for side in one.sides)) for one in memory.list_conflicts(machine.workspace)]
        for machine in (laptop, desktop)
    )
    assert ours == theirs != []


@pytest.mark.parametrize("renamed", [False, True])
def test_a_teammates_deletion_is_no_conflict(laptop, desktop, carry, node, renamed):
    carry(laptop, desktop)
    if renamed:
        laptop.run("project", "rename", "shop", "store")
        carry(laptop, desktop)
    desktop.run("rm", node)
    carry(desktop, laptop)
    assert laptop.texts() == []


def test_a_machine_that_had_the_quote_keeps_it(laptop, desktop):
    node = stored_by_assistant(laptop, "The cache is Redis.", source_prompt=QUOTE)
    laptop.run("commit", "-o", "whole.abhi")
    desktop.run("pull", "whole.abhi")
    desktop.run("edit", node, "It is Valkey.")
    desktop.run("commit", "-o", "part.abhi", "--no-transcripts")
    assert "migraine" not in everything(desktop, "part.abhi")
    laptop.run("pull", "part.abhi")
    shown = laptop.json("show", node)
    assert (shown["content"], shown["source_prompt"]) == ("It is Valkey.", QUOTE)


def test_the_owners_own_file_changes_nothing(laptop, node):
    ThroughAFile().send(laptop)
    before = laptop.hash
    for command in ("diff", "pull", "restore"):
        assert "source_prompt" not in laptop.run(command, "team.abhi").out
    assert laptop.hash == before


def test_only_a_persons_note_on_a_resolution_goes_to_others(laptop):
    conflicts = []
    for topic in ("cache", "queue"):
        one, other = (memory.add(laptop.workspace, f"{topic} {number}", project="shop").id for number in "AB")
        conflicts.append(memory.link(laptop.workspace, one, "contradicts", other).id)
    memory.resolve(laptop.workspace, conflicts[0], both=True, note="agreed at the meeting")
    assistant(laptop, "resolve_conflict", edge_id=conflicts[1], resolution_note=QUOTE)
    ThroughAFile().send(laptop)
    sent = everything(laptop, "team.abhi")
    assert ("meeting" in sent, "migraine" in sent, sent.count('"resolved":true')) == (True, False, 2)
    laptop.run("commit", "-o", "mine.abhi")
    assert "migraine" in everything(laptop, "mine.abhi")
