"""--redact, and the stand-ins that it puts in place of records."""

import hashlib
from pathlib import Path

import pytest
from leaks import OUTPUTS, UNLOCK, add, add_turn, in_file, quote
from machines import REFERENCE

from abhi import memory
from abhi.model import stand_in
from abhi.snapshot.vectors import Model, text_key

REDACT = ("--redact", "Zorblax")
VECTOR = bytes(range(65, 97))


@pytest.mark.parametrize("options", OUTPUTS.values(), ids=OUTPUTS)
def test_text_goes_from_every_field_in_every_format(laptop, options):
    node = add(
        laptop,
        "Zorblax pays late.",
        label="About Zorblax",
        tags=["Zorblax", "billing"],
        metadata={"Zorblax": [{"deep": "Zorblax"}]},
        evidence_records=[quote("Zorblax again", "Zorblax-call")],
        source_prompt="user: Zorblax",
        project="Zorblax-deal",
        session_id="Zorblax-call",
        agent_id="Zorblax-bot",
    )
    memory.link(laptop.workspace, node, "relates_to", add(laptop, "Invoices."), metadata={"why": "Zorblax"})
    memory.remove(laptop.workspace, add(laptop, "Gone.", project="Zorblax-deal"))
    add_turn(laptop, "Zorblax called.", message_identity=hashlib.sha256(b"Zorblax called.").hexdigest())
    with laptop.workspace.store.writing():
        laptop.workspace.store.vectors.put(Model("toy", 32), {text_key("Zorblax pays late."): VECTOR})
    laptop.run("commit", "-m", "Meet Zorblax", "-o", "out.abhi", *REDACT, *options)

    found = in_file("out.abhi")
    assert b"[redacted] pays late." in found
    digests = [hashlib.sha256(text).hexdigest().encode() for text in (b"Zorblax called.", b"zorblax called.")]
    assert not any(trace in found for trace in (b"Zorblax", VECTOR, text_key("Zorblax pays late."), *digests))
    shown = laptop.json("show", "out.abhi", *UNLOCK)
    assert (shown["node_count"], shown["edge_count"], shown["embedding_count"]) == (2, 1, 0)
    laptop.run("fsck", "out.abhi", *UNLOCK)
    before = laptop.hash
    for verb in ("pull", "restore"):
        laptop.run(verb, "out.abhi", *UNLOCK)
        assert laptop.hash == before


def test_a_label_that_ends_inside_a_match_is_redacted(laptop):
    add(laptop, "The one client who always pays us late in the year is Zorblax Heavy Industries.")
    laptop.run("commit", "-o", "out.abhi", "--redact", "Zorblax Heavy Industries")
    assert b"Zorblax" not in in_file("out.abhi")


def test_a_short_label_shows_the_whole_mark(laptop):
    add(laptop, "Ask Bo")
    laptop.run("commit", "-o", "out.abhi", "--redact", "Bo")
    assert b'"label":"Ask [redacted]"' in in_file("out.abhi")


def test_a_project_name_goes_from_ids_that_spell_it_another_way(laptop):
    add(laptop, "Fact.", project="Zorblax:EU", session_id="s1")
    laptop.run("commit", "-o", "out.abhi", "--redact", "Zorblax:EU")
    assert laptop.texts("out.abhi") == ["Fact."]
    assert b"Zorblax" not in in_file("out.abhi")


def test_digits_go_from_text_and_leave_ids_and_times(laptop):
    laptop.run("convert", REFERENCE / "plain.abhi", "-o", "out.abhi", "--redact", r"\d+")
    checked = laptop.json("fsck", "out.abhi")
    assert (checked["node_count"], checked["edge_count"]) == (30, 17)
    assert not any(character.isdigit() for text in laptop.texts("out.abhi") for character in text)


def test_the_author_is_redacted(laptop):
    add(laptop, "Fact.")
    laptop.run("commit", "-o", "out.abhi", "--redact", "laptop")
    assert b"laptop" not in in_file("out.abhi")


def test_a_bad_pattern_writes_nothing(laptop):
    add(laptop, "Fact.")
    assert "regular expression" in laptop.run("commit", "-o", "out.abhi", "--redact", "(", code=2).err
    assert not Path("out.abhi").exists()


@pytest.fixture
def original(laptop, desktop):
    """The laptop's node, whose stand-in the desktop has."""
    id = add(laptop, "Zorblax pays late.")
    send(laptop, desktop)
    return id


def send(laptop, desktop):
    laptop.run("commit", "-o", "out.abhi", *REDACT)
    desktop.run("pull", "out.abhi")


def send_back(desktop, laptop):
    desktop.run("commit", "-o", "back.abhi")
    laptop.run("pull", "back.abhi")


def test_an_untouched_stand_in_comes_back_as_nothing(laptop, desktop, original):
    add(desktop, "Theirs.")
    send_back(desktop, laptop)
    assert laptop.texts() == ["Theirs.", "Zorblax pays late."]


def test_a_later_stand_in_replaces_the_earlier(laptop, desktop, original):
    laptop.run("edit", original, "Zorblax pays on time.")
    send(laptop, desktop)
    assert desktop.texts() == ["[redacted] pays on time."]


def test_deleting_the_original_takes_the_stand_in_away(laptop, desktop, original):
    laptop.run("rm", original)
    send(laptop, desktop)
    assert desktop.texts() == []


def test_the_original_takes_the_place_of_its_stand_in(laptop, desktop, original):
    laptop.run("commit", "-o", "whole.abhi")
    desktop.run("pull", "whole.abhi")
    assert desktop.texts() == ["Zorblax pays late."]


def test_an_edit_of_a_stand_in_arrives_beside_the_original_and_survives(laptop, desktop, original):
    desktop.run("edit", stand_in.id_for(original), "They pay by card.")
    send_back(desktop, laptop)
    assert laptop.texts() == ["They pay by card.", "Zorblax pays late."]
    send(laptop, desktop)
    assert desktop.texts() == ["They pay by card."]
    assert b"Zorblax" not in in_file("out.abhi")


def test_deleting_a_stand_in_spares_the_original_and_lasts(laptop, desktop, original):
    desktop.run("rm", stand_in.id_for(original))
    send_back(desktop, laptop)
    send(laptop, desktop)
    assert (laptop.texts(), desktop.texts()) == (["Zorblax pays late."], [])


@pytest.fixture
def linked(laptop, desktop, original):
    desktop.run("link", add(desktop, "Chase invoices."), "depends_on", stand_in.id_for(original))
    send_back(desktop, laptop)


def test_a_link_to_a_stand_in_brings_its_end(laptop, linked):
    assert laptop.texts() == ["Chase invoices.", "Zorblax pays late.", "[redacted] pays late."]
    assert laptop.json("show")["edge_count"] == 1


def test_a_link_to_a_stand_in_outlasts_an_edit_of_the_original(laptop, desktop, original, linked):
    laptop.run("edit", original, "Zorblax pays very late.")
    send(laptop, desktop)
    send_back(desktop, laptop)
    assert [machine.json("show")["edge_count"] for machine in (laptop, desktop)] == [1, 1]
