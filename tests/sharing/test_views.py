"""A file holds its view and nothing else. Every text that must stay behind holds the word `hidden`."""

from pathlib import Path

import pytest
from leaks import OUTPUTS, UNLOCK, add, add_turn, in_file, quote
from machines import REFERENCE

from abhi import memory
from abhi.model.kinds import WINDOW_EDGES
from abhi.snapshot.vectors import Model, text_key
from abhi.workspace.draft import editing

SHOP = {"project": "shop", "session_id": "s1", "agent_id": "coder"}
OTHER = {"project": "hidden-project", "session_id": "hidden-session", "agent_id": "hidden-agent"}
VECTOR = bytes(range(65, 97))


@pytest.fixture
def owner(laptop):
    """Two projects, with every kind of connection between them."""
    evidence = [quote("hidden quote", OTHER["session_id"]), quote("we said so", "s1") | {"evidence_id": "e2"}]
    kept = add(laptop, "The shop uses Postgres.", evidence_records=evidence, **SHOP)
    other = add(laptop, "hidden fact", tags=["hidden-tag"], **OTHER)
    memory.link(laptop.workspace, kept, "hidden_relationship", other)
    memory.link(laptop.workspace, add(laptop, "Backups run nightly.", **SHOP), "depends_on", kept)
    memory.remove(laptop.workspace, add(laptop, "hidden and deleted", **OTHER))
    add_turn(laptop, "Which database?", **SHOP)
    add_turn(laptop, "hidden turn", **OTHER)
    with laptop.workspace.store.writing():
        laptop.workspace.store.vectors.put(Model("toy", 32), {text_key("hidden fact"): VECTOR})
    laptop.run("commit", "-m", "hidden message")
    return laptop


def assert_only_the_shop(machine, path):
    found = in_file(path)
    assert b"The shop uses Postgres." in found
    assert b"hidden" not in found
    assert VECTOR not in found
    assert machine.hash.removeprefix("sha256:").encode() not in found
    machine.run("fsck", path, *UNLOCK)


def assert_pull_changes_nothing(machine, path):
    before = machine.hash
    assert "Already up to date" in machine.run("pull", path, *UNLOCK).out
    assert machine.hash == before


@pytest.mark.parametrize("options", OUTPUTS.values(), ids=OUTPUTS)
def test_the_search_sees_into_each_kind_of_output(owner, options):
    owner.run("commit", "-o", "all.abhi", *options)
    assert all(text in in_file("all.abhi") for text in (b"hidden fact", b"hidden turn", b"hidden quote"))


@pytest.mark.parametrize("options", OUTPUTS.values(), ids=OUTPUTS)
def test_a_project_view_holds_no_other_project_in_any_format(owner, options):
    owner.run("commit", "-o", "shop.abhi", "--project", "shop", *options)
    assert_only_the_shop(owner, "shop.abhi")
    assert_pull_changes_nothing(owner, "shop.abhi")


@pytest.mark.parametrize("view", [("--agent-id", "coder"), ("--session-id", "s1")])
def test_agent_and_session_views_hold_no_others(owner, view):
    owner.run("commit", "-o", "shop.abhi", *view)
    assert_only_the_shop(owner, "shop.abhi")
    assert_pull_changes_nothing(owner, "shop.abhi")


ROUTES = {
    "commit": lambda machine: ("commit",),
    "convert a commit": lambda machine: ("convert", "HEAD"),
    "convert a database": lambda machine: ("convert", machine.db),
    "merge a commit": lambda machine: ("merge", "HEAD", REFERENCE / "empty.abhi"),
    "merge a database": lambda machine: ("merge", machine.db, REFERENCE / "empty.abhi"),
}


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
@pytest.mark.parametrize("guard", ["view", "ignore"])
def test_views_and_ignore_rules_hold_on_every_route(owner, route, guard):
    if guard == "ignore":
        (owner.folder / ".abhiignore").write_text("hidden-project/\n")
    owner.run(*route(owner), "-o", "shop.abhi", *(("--project", "shop") if guard == "view" else ()))
    assert_only_the_shop(owner, "shop.abhi")
    assert_pull_changes_nothing(owner, "shop.abhi")


def test_standard_output_carries_the_view_and_no_report(owner):
    with owner.spawn("commit", "-o", "-", "--project", "shop") as process:
        data, report = process.communicate()
    Path("piped.abhi").write_bytes(data)
    assert_only_the_shop(owner, "piped.abhi")
    assert b"1 conversation turn" in report
    assert b"projects  shop" in report


def test_a_database_takes_its_ignore_rules_along(owner, desktop):
    (owner.folder / ".abhiignore").write_text("hidden-project/\n")
    desktop.run("convert", owner.db, "-o", "shop.abhi")
    assert_only_the_shop(owner, "shop.abhi")


def test_since_date_counts_an_edit_as_a_change(laptop):
    edited = add(laptop, "Old.")
    add(laptop, "hidden, and older")
    since = memory.add(laptop.workspace, "New.").created_at
    laptop.run("edit", edited, "Edited.")
    laptop.run("commit", "-o", "new.abhi", "--since-date", since)
    assert laptop.texts("new.abhi") == ["Edited.", "New."]
    assert_pull_changes_nothing(laptop, "new.abhi")


@pytest.mark.parametrize("how", ["option", "ignore", "private"])
def test_turns_that_stay_behind_do_not_leave_as_quotes(laptop, how):
    add_turn(laptop, "We use Redis. hidden aside", private=how == "private", **SHOP)
    evidence = [quote("We use Redis. hidden aside", "s1")]
    add(laptop, "We use Redis.", evidence_records=evidence, source_prompt="user: hidden aside", **SHOP)
    Path(".abhiignore").write_text("*/transcript/*\n" if how == "ignore" else "")
    laptop.run("commit", "-o", "out.abhi", *(["--no-transcripts"] if how == "option" else []))
    assert laptop.texts("out.abhi") == ["We use Redis."]
    assert b"hidden" not in in_file("out.abhi")
    assert_pull_changes_nothing(laptop, "out.abhi")


def test_vectors_stay_out_on_request(owner):
    owner.run("commit", "-o", "with.abhi")
    owner.run("commit", "-o", "without.abhi", "--no-include-embeddings")
    assert VECTOR in in_file("with.abhi")
    assert VECTOR not in in_file("without.abhi")


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_a_private_node_leaves_by_no_route(laptop, route):
    kept = add(laptop, "The shop uses Postgres.", **SHOP)
    from_the_start = laptop.add("hidden from the start", "--private", "--project", "hidden-a", "--session-id", "hidden")
    later = add(laptop, "hidden later", project="hidden-b", session_id="hidden-too")
    deleted = add(laptop, "hidden, then deleted", project="hidden-c", private=True)
    for private in (from_the_start, later):
        memory.link(laptop.workspace, kept, "hidden_relationship", private)
    laptop.run("commit")
    laptop.run("edit", later, "--private")
    laptop.run("rm", deleted)
    laptop.run(*route(laptop), "-o", "out.abhi")
    assert_only_the_shop(laptop, "out.abhi")
    assert not any(id.encode() in in_file("out.abhi") for id in (from_the_start, later, deleted))
    assert_pull_changes_nothing(laptop, "out.abhi")


def test_pulling_a_database_leaves_its_private_nodes(laptop, desktop):
    add(laptop, "Open.")
    add(laptop, "hidden", private=True)
    desktop.run("pull", laptop.db)
    assert desktop.texts() == ["Open."]


def test_a_window_edge_does_not_list_a_private_label(laptop):
    windows = [memory.add(laptop.workspace, "Open.", session_id=id).context_window_id for id in ("s1", "s2")]
    add(laptop, "Text.", label="Hidden", session_id="s1", private=True)
    with editing(laptop.workspace, "link") as draft:
        ends = dict(zip(("source_window_id", "target_window_id"), windows, strict=True))
        draft.create(WINDOW_EDGES, ends | {"shared_entities": ["hidden"]})
    laptop.run("commit", "-o", "out.abhi")
    assert b"hidden" not in in_file("out.abhi")


@pytest.mark.parametrize(
    ("rules", "kept"),
    [
        ("diary/\n", "ac"),
        ("\ufeff# mine\r\n\r\n  DIARY/  \r\n", "ac"),
        ("*/preference/*\n", "a"),
        ("acme/shop/\n", "ab"),
        ("*/*/*salary*\n", "ab"),
        ("_/\n", "bc"),
        ("*\n!acme/shop/**\n", "c"),
        ("**/cafe\u0301*\n", "ac"),
    ],
)
def test_ignore_rules_read_as_people_write_them(laptop, rules, kept):
    add(laptop, "a")
    add(laptop, "b", project="Diary", node_type="preference", label="Café")
    add(laptop, "c", project="acme/shop", node_type="preference", label="2026/27 salary")
    Path(".abhiignore").write_bytes(rules.encode())
    report = laptop.run("commit", "-o", "deep/out.abhi").out
    assert laptop.texts("deep/out.abhi") == list(kept)
    assert f"ignored   {3 - len(kept)} record" in report


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_rules_that_cannot_be_read_stop_the_export(owner, encoding):
    Path(".abhiignore").write_text("hidden-project/\n", encoding=encoding)
    assert "UTF-8" in owner.run("commit", "-o", "out.abhi", code=2).err
    assert not Path("out.abhi").exists()


def test_ignore_rules_leave_a_merge_of_files_whole(owner):
    owner.run("commit", "-o", "all.abhi")
    Path(".abhiignore").write_text("*\n")
    owner.run("merge", "all.abhi", REFERENCE / "empty.abhi", "-o", "merged.abhi")
    assert owner.texts("merged.abhi") == owner.texts()


@pytest.mark.parametrize(
    "option",
    [
        *("--project", "--agent-id", "--session-id", "--since-date", "--redact"),
        *("--recipient", "--passphrase-env", "--passphrase-file", "--sign-as"),
    ],
)
def test_an_empty_value_does_not_lift_an_option(laptop, option):
    assert f"{option} is empty" in laptop.run("commit", "-o", "out.abhi", option, "", code=2).err
    assert not Path("out.abhi").exists()


def test_a_project_in_the_wrong_case_is_named_not_written_empty(owner):
    assert "'shop'" in owner.run("commit", "-o", "out.abhi", "--project", "Shop", code=2).err
    assert not Path("out.abhi").exists()


def test_a_view_that_its_source_never_held_deletes_nothing(owner):
    owner.run("commit", "-o", "shop.abhi", "--project", "shop")
    owner.run("convert", "shop.abhi", "-o", "empty.abhi", "--project", "hidden-project")
    owner.run("restore", "empty.abhi")
    assert "hidden fact" in owner.texts()


def test_a_deletion_travels_in_its_view(owner, desktop):
    for _ in range(2):
        owner.run("commit", "-o", "shop.abhi", "--project", "shop")
        desktop.run("pull", "shop.abhi")
        owner.run("rm", *owner.json("grep", "nightly", code=None)["node_ids"], code=None)
    assert desktop.texts() == ["The shop uses Postgres."]


def test_a_checkpoint_holds_the_last_conversation_alone(owner):
    add(owner, "Next: add an index.", **SHOP)
    add(owner, "hidden, though newer", session_id="hidden-3", private=True)
    assert_only_the_shop(owner, owner.json("checkpoint-context")["output_path"])


def test_a_checkpoint_needs_a_conversation(laptop):
    add(laptop, "No session.")
    assert "no conversation" in laptop.run("checkpoint-context", code=2).err


def test_making_an_extracted_node_private_keeps_its_turn_back_too(laptop):
    said = "We decided to use Zorblax for payroll."
    memory.observe(laptop.workspace, said, "Noted.", project="shop", session_id="one")
    laptop.run("edit", laptop.json("grep", "Zorblax")["node_ids"][0], "--private")
    laptop.run("commit", "-o", "out.abhi")
    assert laptop.json("grep", "Zorblax|Noted", "out.abhi")["hit_count"] == 1
    assert laptop.json("grep", "Zorblax")["transcript_count"] == 1


def test_pulling_a_database_brings_no_trace_of_a_private_nodes_conversation(laptop, desktop):
    laptop.add("Open.")
    laptop.run("edit", laptop.add("Hidden.", "--project", "zorblax", "--session-id", "one"), "--private")
    desktop.run("pull", laptop.db)
    desktop.run("commit", "-o", "all.json")
    assert "Open." in Path("all.json").read_text()
    assert desktop.json("stats").items() >= {"total_context_windows": 0, "total_repos": 0}.items()


@pytest.mark.parametrize(
    "then", [("show", "--node"), ("edit", "--project", "diary"), ("rm",), ("purge", "--yes")], ids=min
)
def test_the_turns_that_an_ignored_node_was_taken_from_stay_behind_with_it(laptop, then):
    add_turn(laptop, "Well, Zorblax pays me 90k.", session_id="s1")
    add_turn(laptop, "The port is 80.", session_id="s1")
    id = add(laptop, "Is paid 90k.", label="Salary", session_id="s1", evidence_records=[quote("Zorblax pays", "s1")])
    Path(".abhiignore").write_text("*/*/*salary*\ndiary/\n")
    laptop.run(*then, id)
    assert laptop.json("commit", "-o", "out.abhi")["transcript_count"] == 1
    assert b"Zorblax" not in in_file("out.abhi")
