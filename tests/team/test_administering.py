"""Tenants, keys, retention and moving in, from the command line."""

import json
import subprocess
from pathlib import Path

import postgres
import pytest
from machines import FIXTURES, REFERENCE

from abhi import memory
from abhi.model import line as lines
from abhi.model.kinds import NODES
from abhi.snapshot.changes import Change


@pytest.fixture(params=["sqlite", "postgres"])
def operator(request, desktop):
    desktop.env["WAGGLE_DB_URL"] = postgres.shared().new_database() if request.param == "postgres" else ""
    desktop.env["WAGGLE_DEFAULT_TENANT_ID"] = "acme"
    desktop.workspace.url, desktop.workspace.tenant = desktop.env["WAGGLE_DB_URL"], "acme"
    desktop.run("create-tenant", "--tenant-id", "acme")
    return desktop


def test_a_key_is_shown_once_and_then_only_described(operator):
    acme = ("--tenant-id", "acme")
    made = operator.json("create-api-key", *acme, "--scopes", "graph:read", "--project", "shop", "--expires-in-days", 3)
    assert made["read_only"] and made["projects"] == ["shop"] and made["expires_at"]
    operator.run("revoke-api-key", "--api-key-id", made["api_key_id"], "--tenant-id", "other", code=2)
    operator.run("revoke-api-key", "--api-key-id", made["api_key_id"])
    listed = operator.run("list-api-keys", *acme).out
    assert "revoked" in listed and made["raw_api_key"] not in listed
    assert not any(made["raw_api_key"].encode() in path.read_bytes() for path in operator.folder.glob("*.db*"))
    for wrong in (("--tenant-id", "nobody"), (*acme, "--project", "*"), (*acme, "--expires-in-days", "nan")):
        operator.run("create-api-key", *wrong, code=2)
    operator.run("create-tenant", "--tenant-id", "../up", code=2)


def test_retention_is_off_until_it_is_set_and_spares_what_is_pinned_or_new(operator):
    old = {"old": {"content": "Old"}, "pinned": {"content": "Pinned", "metadata": {"pinned": True}}}
    old["disputed"] = {"content": "Disputed"}
    with operator.workspace.store.writing():
        written = {id: Change(None, lines.fresh("2020-01-01T00:00:00+00:00", id, one)) for id, one in old.items()}
        operator.workspace.store.graph.write({NODES: written})
    operator.run("link", operator.add("New"), "contradicts", "disputed")
    assert "off" in operator.run("prune-retention", code=2).err
    operator.run("set-retention", "--enabled", "--days", 0, code=2)
    assert not operator.json("retention-status")["enabled"]
    operator.run("set-retention", "--enabled", "--days", 30)
    operator.run("prune-retention", "--batch-size", 1)
    assert operator.texts() == ["Disputed", "New", "Pinned"]
    assert [run["deleted_nodes"] for run in operator.json("list-retention-runs")["runs"]] == [1]


@pytest.mark.parametrize("committed", [False, True])
def test_retention_erases_old_text_from_history_and_a_laptops_later_edit_survives(operator, laptop, committed):
    texts = {"old": "Zanzibar ferry", "removed": "Zanzibar hotel", "edited": "Tea at four"}
    rows = [{"id": id, "content": text, "created_at": "2020-01-01T00:00:00+00:00"} for id, text in texts.items()]
    Path("old.json").write_text(json.dumps({"schema_version": 7, "nodes": rows, "edges": []}))
    laptop.run("pull", "old.json")
    operator.run("pull" if committed else "restore", "old.json")
    operator.run("search", "Zanzibar")
    recent = operator.add("Deleted, but not old")
    operator.run("commit")
    operator.run("rm", "removed")
    operator.run("rm", recent)
    laptop.run("edit", "edited", "Tea at five")
    operator.run("set-retention", "--enabled")
    operator.run("prune-retention")
    history = [commit["id"] for commit in operator.json("log")["commits"]]
    assert {text for id in history for text in operator.texts(id)} == {"Deleted, but not old"}
    assert not any(b"zanzibar" in path.read_bytes().lower() for path in operator.folder.glob("*.db*"))
    operator.run("fsck")
    operator.run("pull", laptop.db)
    assert operator.texts() == ["Tea at five"]


@pytest.mark.parametrize(("name", "value"), [("ENABLED", "True"), ("DAYS", "365"), ("PRUNE_INTERVAL_HOURS", "1")])
def test_the_references_retention_variables_say_what_replaces_them(laptop, name, value):
    variable = f"WAGGLE_RETENTION_{name}"
    laptop.run("create-tenant", "--tenant-id", "acme")
    for command in (["set-retention", "--enabled"], ["retention-status"], ["prune-retention"]):
        error = laptop.run(*command, "--tenant-id", "acme", code=2, **{variable: value}).err
        assert variable in error and "waggle set-retention" in error
    assert variable in laptop.run("serve", "--http", "--port", 0, code=2, **{variable: value}).err
    defaults = {"WAGGLE_RETENTION_ENABLED": "False", "WAGGLE_RETENTION_DAYS": "90"}
    assert not laptop.json("retention-status", "--tenant-id", "acme", **defaults)["enabled"]


def test_a_local_server_warns_of_a_retention_variable_and_serves(laptop):
    laptop.env |= {"WAGGLE_RETENTION_ENABLED": "true", "WAGGLE_MODEL": "deterministic"}
    process = laptop.spawn("serve", stdin=subprocess.DEVNULL)
    assert b"WAGGLE_RETENTION_ENABLED" in process.communicate()[1]
    assert process.returncode == 0


def test_a_memory_moves_with_its_history_and_only_into_an_empty_tenant(operator, laptop):
    laptop.run("pull", REFERENCE / "plain.abhi")
    laptop.run("tag", "first")
    laptop.run("remote", "init", "folder", "--no-encrypt")
    laptop.run("import", FIXTURES / "imports/codex.jsonl")
    laptop.add("Not committed yet")
    move = ("migrate-sqlite", "--db-path", laptop.db, "--tenant-id", "acme")
    assert operator.json(*move)["content_hash"] == laptop.hash == operator.hash
    assert operator.json("log") == laptop.json("log")
    assert operator.texts("first") == laptop.texts("first") != operator.texts()
    assert operator.json("remote", "list") == {"remotes": []}
    assert operator.workspace.store.settings.under("").keys() <= {"HEAD", "branch/main", "tag/first"}
    assert "already" in operator.run(*move, code=2).err


def test_a_memory_whose_history_has_private_nodes_is_not_moved(operator, laptop):
    node = memory.add(laptop.workspace, "Mine", private=True)
    move = ("migrate-sqlite", "--db-path", laptop.db, "--tenant-id", "acme")
    memory.commit(laptop.workspace)
    memory.edit(laptop.workspace, node.id, content="Reworded for all", private=False)
    assert "private" in operator.run(*move, code=2).err


def test_a_memory_with_ignored_records_is_not_moved(operator, laptop):
    laptop.add("Dear diary", "--project", "diary")
    (laptop.folder / ".abhiignore").write_text("diary/\n")
    assert ".abhiignore" in operator.run("migrate-sqlite", "--db-path", laptop.db, "--tenant-id", "acme", code=2).err
    assert operator.texts() == []


def test_a_damaged_memory_is_not_moved(operator, laptop):
    move = ("migrate-sqlite", "--db-path", laptop.db, "--tenant-id", "acme")
    memory.add(laptop.workspace, "Whole")
    memory.commit(laptop.workspace)
    laptop.workspace.store.db.run("DELETE FROM node")
    assert "nothing was moved" in operator.run(*move, code=2).err
    assert operator.workspace.store.objects.commit_ids() == []


def test_the_references_database_moves_too(operator):
    held = (REFERENCE / "memory.db").read_bytes()
    assert operator.json("migrate-sqlite", "--db-path", REFERENCE / "memory.db", "--tenant-id", "acme")["nodes"] > 0
    assert (REFERENCE / "memory.db").read_bytes() == held
