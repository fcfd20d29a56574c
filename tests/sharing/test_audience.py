"""Who a memory is for: what goes into a file in a git work tree, and who may widen that."""

import sys
from pathlib import Path

import pytest
from assistant import assistant, stored_by_assistant

from abhi import memory
from abhi.model.kinds import KINDS
from abhi.workspace.sources import opened

FILE = "repo/memory.abhi"
CHAT = "Is it my migraine, or my salary?"


@pytest.fixture(autouse=True)
def repo(tmp_path):
    (tmp_path / "repo" / ".git").mkdir(parents=True)


@pytest.fixture
def busy(laptop):
    """A decision that a person added, and a chat, an assistant's node and a note of work that nobody has read."""
    laptop.decision = memory.add(laptop.workspace, "We deploy on Tuesdays.", project="shop").id
    said(laptop, CHAT, "Keeps a migraine quiet.")
    laptop.guess = stored_by_assistant(laptop, "The cache is Redis.", source_prompt="between us, migraine again")
    memory.add(laptop.workspace, "Edited payroll.py", node_type="work", project="shop")
    return laptop


def said(machine, message, statement, session="chat"):
    """Store a turn, its answer and one node that cites them."""
    nodes = [memory.ReadyNode(statement)]
    (node,) = memory.observe(
        machine.workspace, message, "OK", nodes=nodes, project="shop", session_id=session
    ).stored_nodes
    return node.id


def raw(machine, path=FILE):
    with opened(machine.workspace) as sources:
        snapshot = sources.open(path).snapshot()
        return b"\n".join(line for kind in KINDS for line in snapshot.lines(kind)).decode()


def write(machine, *options):
    done = machine.json("commit", "-o", FILE, *options)
    machine.run("fsck", FILE)
    return done


def test_the_daily_write_holds_reviewed_nodes_alone_and_counts_the_rest(busy):
    busy.add("A secret plan.", "--private", "--project", "shop")
    out = busy.run("commit", "-o", FILE, "--project", "shop").out
    assert busy.texts(FILE) == ["We deploy on Tuesdays."]
    assert "2 unreviewed nodes; `waggle review --accept`" in out
    assert "2 conversation turns and 1 note of work; if only you read this, --for me" in out
    assert "1 private node; `waggle backup create`" in out

    busy.run("review", "--accept", busy.guess)
    stored_by_assistant(busy, "The queue is arq.")
    held_back = write(busy)["held_back"]
    assert held_back == {"unreviewed": 2, "turns": 2, "notes_of_work": 1, "private": 1, "ignored": 0}
    assert busy.texts(FILE) == ["The cache is Redis.", "We deploy on Tuesdays."]
    assert "migraine" not in raw(busy)

    said(busy, "Sentry?", "Errors go to Sentry.", "later")
    assert write(busy)["held_back"] == held_back | {"unreviewed": 3, "turns": 4}


@pytest.mark.parametrize(
    "command",
    [
        ("export-graphml", "-o", "repo/out.graphml"),
        ("export-html", "-o", "repo/out.html"),
        ("export-context-bundle", "--mode", "graph", "-o", "repo/out.md"),
        ("export-markdown-vault", "repo/vault"),
        ("commit", "--format", "backup", "-o", "repo/out.json"),
        ("convert", "laptop/memory.db", "--format", "backup", "-o", "repo/out.json"),
        ("checkpoint-context", "--project", "shop", "--format", "backup", "-o", "repo/out.json"),
    ],
)
def test_every_export_into_git_is_for_other_people_unless_the_user_says_otherwise(busy, tmp_path, command):
    def written():
        return "".join(path.read_text(errors="replace") for path in (tmp_path / "repo").rglob("*") if path.is_file())

    assert "held back 2 unreviewed nodes" in busy.run(*command).out
    assert "Tuesdays" in written()
    assert not any(word in written() for word in ("migraine", "salary", "Redis", "payroll"))
    assert "held back" not in busy.run(*command, "--for", "me").out
    assert "Redis" in written()


def test_outside_git_all_goes_unless_it_is_for_others(busy):
    assert busy.json("commit", "-o", "mine.abhi")["transcript_count"] == 2
    assistant(busy, "commit", output_path="theirs.abhi", for_others=True)
    busy.run("commit", "-o", "theirs.abhi")
    assert busy.texts("theirs.abhi") == ["We deploy on Tuesdays."]
    assert "--for me" in busy.run("commit", "-o", FILE, "--transcripts", code=2).err


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says where a descriptor leads")
def test_standard_output_that_is_redirected_into_git_is_for_other_people(busy):
    with Path(FILE).open("wb") as stream:
        _, report = busy.spawn("commit", "-o", "-", stdout=stream).communicate()
    assert b"held back 2 unreviewed nodes" in report
    assert busy.texts(FILE) == ["We deploy on Tuesdays."]


def test_audience_me_is_remembered_by_this_machine_alone(busy, desktop):
    write(busy, "--for", "me", "--project", "shop")
    stored_by_assistant(busy, "The queue is arq.")
    write(busy)
    assert "arq" in raw(busy)
    desktop.run("pull", FILE, "--project", "shop")
    stored_by_assistant(desktop, "Ada is in hospital.")
    write(desktop)
    assert "hospital" not in raw(busy)


def test_a_file_keeps_what_it_holds_and_takes_deletions_but_no_unreviewed_wording(busy, desktop):
    write(busy, "--for", "me", "--project", "shop")
    desktop.run("pull", FILE, "--project", "shop")
    before = desktop.texts(FILE)
    said(desktop, "What about my divorce?", "Has a divorce.")
    assistant(desktop, "update_node", node_id=busy.decision, content="We deploy when the boss is away.")
    done = write(desktop)
    assert (desktop.texts(FILE), done["transcript_count"], done["kept"]) == (before, 2, 5)
    assert (done["held_back"]["unreviewed"], done["held_back"]["turns"]) == (2, 2)
    assert "between us" in raw(desktop)

    newer = desktop.add("The cache is Valkey.", "--project", "shop")
    desktop.run("link", newer, "updates", busy.guess)
    desktop.run("rm", busy.decision)
    assert write(desktop)["edge_count"] == 1
    busy.run("pull", FILE, "--project", "shop")
    assert "We deploy on Tuesdays." not in busy.texts()
    assert not any(word in raw(busy) for word in ("divorce", "boss"))

    write(desktop, "--overwrite")
    assert (desktop.texts(FILE), "migraine" in raw(desktop)) == (["The cache is Valkey."], False)


@pytest.mark.parametrize("way", ["private", "ignore", "purge", "redact"])
def test_a_file_does_not_keep_what_is_private_ignored_purged_or_redacted(busy, tmp_path, way):
    write(busy, "--for", "me", "--project", "shop")
    write(busy, "--for", "others")
    assistant(busy, "update_node", node_id=busy.guess, content="The cache is elsewhere.", label="The cache")
    if way == "ignore":
        (tmp_path / ".abhiignore").write_text("*/*/the cache*\n")
    elif way == "private":
        busy.run("edit", busy.guess, "--private")
    elif way == "purge":
        busy.run("purge", "--matching", "Redis", "--yes")
    assert write(busy, *(("--redact", "Redis") if way == "redact" else ()))["transcript_count"] == 2
    assert "Redis" not in raw(busy)


def test_an_edit_of_an_accepted_node_reaches_a_teammate_who_holds_it(laptop, desktop):
    id = said(laptop, "What about Sentry?", "Sentry")
    laptop.run("review", "--accept", "--project", "shop")
    write(laptop)
    desktop.run("pull", FILE, "--project", "shop")
    laptop.run("edit", id, "--content", "Errors go to GlitchTip.")
    write(laptop)
    desktop.run("pull", FILE, "--project", "shop")
    assert desktop.texts() == ["Errors go to GlitchTip."]


def test_a_teammates_scope_all_widens_the_file_but_not_what_i_send(laptop, desktop):
    laptop.add("We deploy on Tuesdays.", "--project", "shop")
    laptop.add("My diary.", "--project", "notes")
    write(laptop, "--project", "shop")
    desktop.run("pull", FILE, "--project", "shop")
    desktop.add("Their notes.", "--project", "notes")
    write(desktop, "--scope", "all")
    laptop.add("We freeze in December.", "--project", "shop")
    assert "sent      project shop" in laptop.run("commit", "-o", FILE).out
    assert laptop.texts(FILE) == ["Their notes.", "We deploy on Tuesdays.", "We freeze in December."]


def test_an_encrypted_file_without_a_view_gains_no_project_unasked(laptop):
    laptop.env["WAGGLE_PASSPHRASE"] = "correct horse battery staple"
    laptop.add("We deploy on Tuesdays.", "--project", "shop")
    laptop.run("commit", "-o", FILE, "--encrypt")
    laptop.add("My diary.", "--project", "diary")
    assert "2 projects: diary, shop" in laptop.run("commit", "-o", FILE, code=2).err


def test_a_view_that_a_stranger_wrote_chooses_none_of_my_projects(laptop, desktop):
    write(desktop, "--project", "diary")
    laptop.add("My diary.", "--project", "diary")
    assert "a project that you have not named: diary" in laptop.run("commit", "-o", FILE, code=2).err


def test_merge_and_convert_keep_what_their_inputs_hold(busy, desktop):
    busy.run("commit", "-o", "all.abhi")
    write(busy)
    busy.run("convert", "all.abhi", "-o", "repo/converted.abhi")
    busy.run("merge", "all.abhi", FILE, "-o", FILE)
    stored_by_assistant(desktop, "Ada is in hospital.")
    desktop.run("merge", "all.abhi", desktop.db, "-o", "repo/merged.abhi")
    for path in ("repo/converted.abhi", FILE, "repo/merged.abhi"):
        assert raw(busy, path) == raw(busy, "all.abhi")


def test_restoring_or_comparing_a_file_for_others_leaves_the_rest_of_memory_alone(busy):
    write(busy)
    before = busy.hash
    busy.run("diff", FILE, "--exit-code")
    busy.run("restore", FILE)
    assert busy.hash == before
