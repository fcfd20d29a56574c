"""What happened first is known from the order of writes, whatever the clock said."""

import re
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from abhi import memory, times


@pytest.fixture
def clock(monkeypatch):
    @contextmanager
    def wrong_by(**offset):
        with monkeypatch.context() as patch:
            patch.setattr(times, "now", lambda: (datetime.now(UTC) + timedelta(**offset)).isoformat())
            yield

    return wrong_by


@pytest.mark.parametrize("hours", [2, 24])
def test_the_loser_of_a_resolution_has_ended_even_if_that_clock_was_ahead(laptop, desktop, clock, hours):
    id = laptop.add("The port is 80.")
    laptop.run("commit", "-o", "a.abhi")
    desktop.run("pull", "a.abhi")
    desktop.run("edit", id, "The port is 8080.")
    desktop.run("commit", "-o", "b.abhi")
    laptop.run("edit", id, "The port is 443.")
    laptop.run("pull", "b.abhi")
    with clock(hours=hours):
        laptop.run("resolve", id, "--text", "The port is 22.")
        laptop.run("commit", "-o", "a.abhi")
    desktop.run("pull", "a.abhi")
    for machine in (laptop, desktop):
        for command in (("search", "port"), ("context", "port"), ("context",)):
            out = re.sub("replaces: .*", "", machine.run(*command).out)
            assert ("is 22" in out, "is 8080" in out, "is 443" in out) == (True, False, False), out
        machine.run("export-context-bundle", "-o", f"{machine.folder}/bundle.md")
        assert "is 8080" not in (machine.folder / "bundle.md").read_text()


def test_gc_leaves_no_gap_in_what_can_be_undone(laptop, clock):
    id = laptop.add("Zero.")
    laptop.run("edit", id, "One.")
    with clock(days=-40):
        laptop.run("edit", id, "Two.")
        laptop.run("edit", id, "Three.")
    laptop.run("gc")
    for expected in ("Two.", "One.", "Zero."):
        laptop.run("undo")
        assert laptop.texts() == [expected]


def test_gc_forgets_the_old_operations_that_came_first(laptop, clock):
    with clock(days=-40):
        id = laptop.add("Zero.")
    laptop.run("edit", id, "One.")
    assert memory.gc(laptop.workspace).operations == 1
    assert [one["operation"] for one in laptop.json("undo", "--list")["operations"]] == ["edit"]


def test_log_lists_a_commit_before_its_parents_and_finds_every_date(laptop, clock):
    def commit(message):
        memory.add(laptop.workspace, message)
        memory.commit(laptop.workspace, message)

    def messages(*options):
        return [one["message"] for one in laptop.json("log", *options)["commits"]]

    commit("root")
    laptop.run("switch", "-c", "side")
    with clock(days=-40):
        commit("side")
    laptop.run("switch", "main")
    commit("main")
    laptop.run("merge", "side")
    assert messages()[1:] == ["main", "side", "root"]
    assert messages("--since", (datetime.now(UTC) - timedelta(days=1)).isoformat(), "side") == ["root"]


def test_a_node_from_a_clock_that_is_ahead_supersedes_at_once_and_a_planned_one_waits(laptop, clock):
    old = laptop.add("The port is 80.")
    planned = laptop.add("The port is 22.", "--valid-from", "2999-01-01")
    with clock(days=1):
        new = laptop.add("The port is 443.", "--valid-from", times.now())
    for id in (planned, new):
        laptop.run("link", id, "updates", old)
    found = {node["id"]: node for node in laptop.json("search", "port")["nodes"]}
    assert found[old]["superseded_by"] == [new]
