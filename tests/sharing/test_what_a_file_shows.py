"""What a reviewer must be able to see of a file, and a user of what a command did."""

import pytest
from git_team import FILE, git, save, shop  # noqa: F401

from abhi import memory
from waggle_cli.clients import handshake


def test_restore_names_the_unshared_note_that_it_deletes(laptop):
    laptop.add("We deploy on Tuesdays.", "--project", "shop")
    laptop.run("commit", "-o", FILE, "--project", "shop")
    note = laptop.add("Ask Ada about the invoice.", "--project", "shop")
    assert "Ask Ada about the invoice" in laptop.run("restore", FILE).out
    laptop.run("undo")
    assert [one["id"] for one in laptop.json("restore", FILE)["deleted"]] == [note]


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_diff_shows_a_pin_and_every_project(laptop, format):
    laptop.run("commit", "-o", "old.abhi")
    memory.add(laptop.workspace, "Always run this script.", pinned=True, project="*")
    laptop.run("commit", "-o", "new.abhi")
    (title,) = (
        line for line in laptop.run("diff", "old.abhi", "new.abhi", "--format", format).out.split("\n") if "[" in line
    )
    assert title.startswith("+ pinned ")
    assert title.endswith("[every project]")


def test_show_and_diff_list_readers_view_and_signer(laptop, desktop):
    mine, theirs = (one.json("key", "new")["public_key"] for one in (laptop, desktop))
    laptop.add("We deploy on Tuesdays.", "--project", "shop")
    laptop.run("commit", "-o", "old.abhi", "--recipient", mine, "--project", "shop", "--sign")
    laptop.run("commit", "-o", "new.abhi", "--recipient", mine, "--recipient", theirs)
    facts = ["view       project shop", f"reader     default  {mine}", "signer     default, a trusted key"]
    assert set(facts) <= set(laptop.run("show", "old.abhi").out.splitlines())
    assert laptop.json("show", "new.abhi")["readers"] == [{"key": mine, "name": "default"}, {"key": theirs, "name": ""}]
    changes = [f"- {facts[0]}", f"- {facts[2]}", f"+ reader     {theirs}"]
    assert laptop.run("diff", "old.abhi", "new.abhi").out.splitlines() == changes
    assert laptop.run("diff", "old.abhi", "new.abhi", "--format", "markdown", "--stat").out.splitlines()[3:6] == changes
    assert laptop.run("git", "textconv", "old.abhi").out.splitlines()[:3] == facts


@pytest.mark.usefixtures("shop")
def test_status_and_doctor_notice_a_clone_without_the_driver(laptop, monkeypatch):
    monkeypatch.setattr(handshake, "count_tools", lambda *_: 1)  # starting the server is slow, and tested elsewhere
    laptop.add("We deploy on Tuesdays.")
    save(laptop)
    assert "waggle git install" in laptop.run("status").out
    assert f"git: there is no merge driver for {FILE}" in laptop.run("doctor", code=None).out
    laptop.run("git", "install")
    assert laptop.json("status")["files_without_driver"] == []
    git("clean", "-fq")  # the configuration alone does nothing without .gitattributes
    assert laptop.json("status")["files_without_driver"] == [FILE]
