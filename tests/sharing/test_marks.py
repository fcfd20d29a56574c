"""Private marks and ignore rules reach the turns, copies and notes of work that hold the same text."""

import ast
from pathlib import Path

import pytest
from leaks import add, add_turn, in_database, in_file, quote

import abhi
from abhi import memory
from abhi.history.private_marks import has_mark
from abhi.model import line as lines
from abhi.model.kinds import NODES
from abhi.model.record import Cell, Record, Version, new_stamp, union
from abhi.snapshot.changes import Change
from abhi.verbs.remember.canonicalize import canonicalize
from abhi.verbs.remember.observe import decompose

SAID = "We decided to use Zorblax for payroll."


def exported(machine, *options):
    machine.run("commit", "-o", "out.abhi", "--overwrite", *options)
    return in_file("out.abhi")


def extracted(machine, **scope):
    scope = {"project": "shop", "session_id": "one"} | scope
    return memory.observe(machine.workspace, SAID, "Noted.", **scope).stored_nodes[0].id


def note_on(machine, *turns):
    evidence = [{"turn_id": turn, "session_id": "one", "source_text": ""} for turn in turns]
    return add(machine, "Moved wages to Quuxpay.", node_type="work", session_id="one", evidence_records=evidence)


def test_only_the_way_in_writes_to_the_working_graph():
    """The others pass a write on, or fill an empty database with one that has been through the guards."""
    root = Path(abhi.__file__).parents[1]
    writers = {
        path.relative_to(root).as_posix()
        for package in ("abhi", "waggle_cli")
        for path in (root / package).rglob("*.py")
        if "graph.write" in (source := path.read_text(encoding="utf-8"))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Attribute) and ast.unparse(node).endswith("graph.write")
    }
    copiers = {f"abhi/team/{name}.py" for name in ("checked_writes", "restricted_store", "migrate")}
    copiers.add("abhi/history/recovered_records.py")
    assert writers - copiers == {"abhi/history/admission.py"}


def test_a_deletion_of_a_node_that_was_marked_on_another_branch_is_a_conflict_with_its_text(laptop, desktop):
    id = desktop.add("Dear diary.")
    for step in (f"pull {desktop.db}", "switch -c aside", f"edit {id} --private", "switch main"):
        laptop.run(*step.split())
    desktop.run("rm", id)
    laptop.run("pull", desktop.db)
    assert "Dear diary." in laptop.run("conflicts").out
    assert b"diary" not in exported(laptop)


def test_a_private_tombstone_stays_here_beside_an_earlier_public_one(laptop, desktop):
    id = desktop.add("Dear diary.")
    laptop.run("pull", desktop.db)
    desktop.run("rm", id)
    for step in (("edit", id, "--private"), ("rm", id), ("pull", desktop.db)):
        laptop.run(*step)
    laptop.run("remote", "init", "./hub", "--no-encrypt")
    laptop.run("push")
    desktop.run("clone", "./hub")
    assert not has_mark(desktop.workspace.store.graph.lines(NODES, [id])[id])


def test_a_mark_without_text_from_the_first_release_keeps_its_text(laptop, desktop):
    id = desktop.add("Dear diary.")
    laptop.run("pull", desktop.db)
    store, stamp = laptop.workspace.store, new_stamp("laptop")
    with store.writing():
        record = lines.decode(old := store.graph.lines(NODES, [id])[id])
        mark = Record(id, record.created, (Version(stamp, (), ((("private",), Cell(stamp, b"true")),)),))
        store.graph.write({NODES: {id: Change(old, lines.encode(union(record, mark)))}})
    desktop.run("rm", id)
    laptop.run("pull", desktop.db)
    assert laptop.texts() == ["Dear diary."]


def test_the_turns_of_a_node_that_the_first_release_made_private_are_marked_on_opening(laptop):
    add_turn(laptop, f"Well. {SAID}", session_id="one")
    store = laptop.workspace.store
    with store.writing():
        line = lines.fresh("2026-01-01T00:00:00+00:00", "n", {"content": SAID, "private": True})
        store.graph.write({NODES: {"n": Change(None, line)}})
    assert b"Zorblax" not in exported(laptop)


@pytest.mark.parametrize("text", ["we decided to use zorblax for payroll", "Zorblax"])
@pytest.mark.parametrize("turn_first", [True, False])
def test_a_private_node_keeps_back_the_turn_that_just_said_it(laptop, text, turn_first):
    steps = [lambda: add_turn(laptop, f"Well.\n{SAID}", session_id="one"), lambda: laptop.add(text, "--private")]
    for step in steps if turn_first else steps[::-1]:
        step()
    add_turn(laptop, "The port is 80.", session_id="one")
    found = exported(laptop)
    assert (b"Zorblax" in found, b"The port is 80." in found) == (False, True)


def test_private_in_a_vault_note_keeps_back_its_turn(laptop):
    extracted(laptop)
    laptop.run("export-markdown-vault", "--root-path", "vault")
    (note,) = (path for path in Path("vault").rglob("*.md") if "node_type: decision" in path.read_text())
    note.write_text(note.read_text().replace("---\n", "---\nprivate: true\n", 1))
    laptop.run("import-markdown-vault", "--root-path", "vault")
    assert b"Zorblax" not in exported(laptop)


@pytest.mark.parametrize("settle", ["open", "other side", "keep", "text", "both"])
def test_the_copies_from_a_conflict_follow_the_mark(laptop, desktop, settle):
    id = laptop.add("Zorblax one.")
    desktop.run("pull", laptop.db)
    laptop.run("edit", id, "Zorblax two.")
    desktop.run("edit", id, "Zorblax three.")
    laptop.run("pull", desktop.db)
    (conflict,) = memory.list_conflicts(laptop.workspace)
    ways = {"keep": ("--keep", id), "text": ("--text", "Zorblax four."), "both": ("--both",)}
    if settle in ways:
        laptop.run("resolve", id, *ways[settle])
    laptop.run("edit", conflict.sides[settle == "other side"].id, "--private")
    assert b"Zorblax" not in exported(laptop)
    assert len(laptop.texts()) >= 2


def test_marking_the_losing_text_leaves_the_winner_shared(laptop, desktop):
    id = laptop.add("One.")
    desktop.run("pull", laptop.db)
    laptop.run("edit", id, "Two.")
    desktop.run("edit", id, "Zorblax three.")
    laptop.run("pull", desktop.db)
    laptop.run("edit", laptop.json("resolve", id, "--keep", id)["superseded"][0], "--private")
    exported(laptop)
    assert laptop.texts("out.abhi") == ["Two."]


def test_the_parts_of_a_private_text_follow_it(laptop):
    found = decompose(laptop.workspace, f"{SAID} Zorblax is cheap, and its support is good.", context="Pay")
    laptop.run("edit", found.nodes[0].id, "--private")
    assert b"Zorblax" not in exported(laptop)


@pytest.mark.parametrize("then", ["pull its deletion", "move", "move and clear", "edit", "fold", "switch"])
def test_an_ignored_node_keeps_its_turn_back_whatever_becomes_of_it(laptop, desktop, then):
    add_turn(laptop, f"Well. {SAID}", session_id="one", project="shop")
    other = laptop.add("Payroll runs monthly.", "--project", "shop")
    for step in ("commit", "branch before"):
        laptop.run(*step.split())
    id = add(laptop, SAID, session_id="one", project="shop", evidence_records=[quote(SAID, "one")])
    desktop.run("pull", laptop.db)
    (laptop.folder / ".abhiignore").write_text("diary/\n" if "move" in then else "*/*/*zorblax*\n")
    if then == "pull its deletion":
        desktop.run("rm", id)
        laptop.run("pull", desktop.db)
    elif then == "edit":
        laptop.run("edit", id, "We pay by hand.")
    elif then == "fold":
        with pytest.raises(memory.WaggleError, match="abhiignore"):
            canonicalize(laptop.workspace, other, [id])
    elif then == "switch":
        laptop.run("switch", "before")
    else:
        laptop.run("edit", id, "--project", "diary")
    if then == "move and clear":
        memory.clear(laptop.workspace, project="diary")
    assert b"Zorblax" not in exported(laptop, "--project", "shop")
    laptop.run("convert", laptop.db, "-o", "copy.abhi", WAGGLE_DB_PATH=str(desktop.db))
    assert b"Zorblax" not in in_file("copy.abhi")


def test_an_edited_ignored_node_does_not_quote_its_turn_from_outside_any_session(laptop):
    id = extracted(laptop, session_id="")
    Path(".abhiignore").write_text("*/*/*zorblax*\n")
    laptop.run("edit", id, "We pay by hand.")
    found = exported(laptop)
    assert (b"Zorblax" in found, b"We pay by hand." in found) == (False, True)


def test_the_marks_of_a_rule_follow_new_turns_and_go_with_the_rule(laptop):
    add(laptop, SAID, session_id="one", project="shop")
    Path(".abhiignore").write_text("*/*/*zorblax*\n")
    exported(laptop, "--project", "shop")
    add_turn(laptop, f"As I said: {SAID}", session_id="one", project="shop")
    assert b"Zorblax" not in exported(laptop, "--project", "shop")
    Path(".abhiignore").write_text("diary/\n")
    assert b"As I said" in exported(laptop, "--project", "shop")


@pytest.mark.parametrize("note_first", [True, False])
@pytest.mark.parametrize("guard", ["private", "ignored node", "ignored transcript"])
def test_a_note_of_work_follows_its_turn_and_takes_no_other_turn_along(laptop, guard, note_first):
    turns = add_turn(laptop, SAID, session_id="one"), add_turn(laptop, "The port is 80.", session_id="one")
    if note_first:
        note_on(laptop, *turns)
    add(laptop, SAID, session_id="one", private=guard == "private")
    Path(".abhiignore").write_text("*/transcript/*\n" if guard == "ignored transcript" else "*/*/*zorblax*\n")
    if not note_first:
        note_on(laptop, *turns)
    found = exported(laptop)
    assert (b"Quuxpay" in found, b"The port is 80." in found) == (False, guard != "ignored transcript")


def test_a_note_of_work_is_purged_with_its_turn_and_no_other_note_on_it_arrives(laptop, desktop):
    turn = add_turn(laptop, SAID, session_id="one")
    desktop.run("pull", laptop.db)
    for machine in (laptop, desktop):
        note_on(machine, turn)
    laptop.run("purge", turn, "--yes")
    laptop.run("pull", desktop.db)
    assert b"Quuxpay" not in in_database(laptop)


@pytest.mark.parametrize("removal", [("rm",), ("purge", "--yes")], ids=min)
def test_the_sentence_of_a_deleted_node_is_not_injected_from_its_turn(laptop, desktop, removal):
    said = f"{SAID} How does the payroll export handle public holidays?"
    nodes = memory.observe(laptop.workspace, said, f"Noted. {SAID}", project="shop", session_id="one").stored_nodes
    laptop.run(*removal, next(node.id for node in nodes if "Zorblax" in node.content))
    desktop.run("pull", laptop.db)
    for machine in (laptop, desktop):
        for query in ((), ("Which payroll provider did we decide to use, and what about holidays?",)):
            text = machine.run("context", *query, "--project", "shop").out
            assert ("Zorblax" in text, "public holidays" in text) == (False, True)


def test_the_marks_of_a_rule_outlast_a_purge_of_something_else(laptop):
    extracted(laptop)
    Path(".abhiignore").write_text("*/*/*zorblax*\n")
    other = laptop.add("Quuxpay is late.")
    exported(laptop)
    laptop.run("purge", other, "--yes")
    laptop.add("The port is 80.")
    found = exported(laptop)
    assert (b"Zorblax" in found, b"The port is 80." in found) == (False, True)


@pytest.mark.parametrize("said_first", [True, False])
def test_a_private_sentence_takes_the_node_that_was_extracted_from_it_along(laptop, said_first):
    sentence = "I prefer zebra tea in the morning."
    steps = [
        lambda: memory.observe(laptop.workspace, sentence, "OK", nodes=[memory.ReadyNode(sentence)], session_id="s"),
        lambda: laptop.add(sentence, "--private"),
    ]
    for step in steps if said_first else reversed(steps):
        step()
    laptop.run("commit", "-o", "out.abhi")
    laptop.run("grep", "zebra", "out.abhi", code=1)
