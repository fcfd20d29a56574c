"""`<private>` elements and "don't remember this" are never stored."""

import json
from pathlib import Path

import pytest
from leaks import in_database, in_file

from abhi import memory
from abhi.secrets.private_text import request_in, without_private
from abhi.verbs.remember.observe import ReadyNode, decompose
from abhi.verbs.remember.store_turns import NewTurn, store_turns

SAID = "We decided to use Zorblax for payroll."


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <private>b</private> c <PRIVATE>\nd\n</Private > e", "a _ c _ e"),
        ("a <private>b <private>c</private> d</private> e", "a _ e"),
        ('a<private reason="pay">b</private>c', "a_c"),
        ("a <private>b, and I forgot to close it", "a _"),
        ("I forgot to open it</private> c", "_ c"),
        ("`<private>b</private>`", "`_`"),
        ("Handle the `<private>` tag in List<Private>, <private/> and <private-key>k</private-key>.", None),
    ],
)
def test_private_elements(text, kept):
    assert without_private(text).replace("[not stored]", "_") == (kept or text)


@pytest.mark.parametrize(
    ("message", "asked"),
    [
        ("Don't remember this: I earn 90k.", "this"),
        ("I'm gay, don’t remember this", "this"),
        ("I have a tumour but please DO NOT REMEMBER THIS.\nNow, the build.", "this"),
        ("dont remember this - my boss is leaving", "this"),
        ("Off the record, the client is broke.", "this"),
        ("My pay is 90k (don't save this to memory).", "this"),
        ("Don't remember that I am moving to Oslo.", "this"),
        ("Je gagne 90k. Ne retiens pas ça.", "this"),
        ("No recuerdes esto: estoy enfermo.", "this"),
        ("Ich bin krank, merk dir das bitte nicht.", "this"),
        ("Não se lembre disso: estou doente.", "this"),
        ("Sono malato. Non ricordarlo.", "this"),
        ("Я болен, не запоминай это.", "this"),
        ("我生病了，请不要记住这个。", "this"),
        ("病気です。これは覚えないでください。", "this"),
        ("Don't remember that.", "previous"),
        ("Oh wait, don't remember this, thanks!", "previous"),
        ("Actually, don't remember that. Now fix the build.", "previous"),
        ("Fix the build, and don't remember what I just said.", "previous"),
        ("Forget I said that", "previous"),
        ("I don't remember this function.", None),
        ("I don't remember this.", None),
        ("I just don't remember that.", None),
        ("Honestly I really don't remember that.", None),
        ("Don't remember this function, what does it do?", None),
        ("You don't remember that?", None),
        ('Make "don\'t remember this" work in the hook.', None),
        ("Don't store this in a global. Forget that, use a dict.", None),
        ("Strip the id off the record.", None),
        ("No recuerdo esto.", None),
        ("Je ne me souviens pas de ça.", None),
    ],
)
def test_requests(message, asked):
    assert request_in(message) == asked


def say(machine, *messages, start=0):
    """Store each message by itself, as hooks do."""
    for index, text in enumerate(messages, start):
        role, time = ("user", "assistant")[index % 2], "2026-03-01T10:00:00Z"
        turn = NewTurn(id=f"t{index}", role=role, text=text, observed_at=time, session_id="one", turn_index=index)
        store_turns(machine.workspace, [turn])


@pytest.mark.parametrize("message", [f"Fix the build. <private>{SAID}</private>", f"{SAID} Don't remember this."])
@pytest.mark.parametrize("route", ["observe", "hook", "handoff"])
def test_neither_the_text_nor_a_reply_that_repeats_it_is_stored(laptop, route, message):
    messages = [message, "So Zorblax does your wages.", "The port is 80.", "Port noted."]
    if route == "observe":
        memory.observe(laptop.workspace, *messages[:2], nodes=[ReadyNode("Zorblax does the wages.")])
        memory.observe(laptop.workspace, *messages[2:])
    elif route == "hook":
        say(laptop, *messages)
    else:
        listed = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(messages)]
        laptop.run("ingest-transcript-handoff", "--output-path", "out", input=json.dumps({"messages": listed}))
    found = in_database(laptop)
    assert (b"orblax" in found, b"Port noted." in found) == (False, True)
    assert (b"Fix the build." in found) == ("<private>" in message)


def test_no_route_stores_a_private_element_in_a_node(laptop):
    text = "Payroll is run <private>by Zorblax</private> monthly."
    id = laptop.add(text, "--tag", "<private>Zorblax</private>")
    laptop.run("edit", id, f"{text} Again.", "--label", text)
    decompose(laptop.workspace, f"{text} <private>It is late. {SAID}</private>")
    Path("notes.md").write_text(f"# Pay\n\nMonthly.\n\n<private>\n\n# Zorblax\n\n{SAID}\n\n# End\n</private>\n")
    laptop.run("import", "notes.md")
    Path("vault").mkdir()
    Path("vault/Pay.md").write_text(f"{text} <private>See [[Zorblax]].</private>\n")
    laptop.run("import-markdown-vault", "--root-path", "vault")
    assert "--private" in laptop.run("add", f"<private>{SAID}</private>", code=2).err
    assert b"orblax" not in in_database(laptop)


def test_the_previous_exchange_is_taken_back(laptop, desktop):
    messages = [
        "The port is 80.",
        "Port noted.",
        SAID,
        "Zorblax it is.",
        "Don't remember that.",
        "I'll forget Zorblax.",
    ]
    say(laptop, *messages)
    laptop.run("commit", "-o", "out.abhi")
    assert (b"orblax" in in_file("out.abhi"), b"Port noted." in in_file("out.abhi")) == (False, True)
    assert "purge --pending" in laptop.run("status").out
    laptop.run("purge", "--pending", "--yes")
    assert b"orblax" not in in_database(laptop)

    listed = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(messages)]
    desktop.run("ingest-transcript-handoff", "--output-path", "other", input=json.dumps({"messages": listed}))
    assert b"orblax" not in in_database(desktop)
