"""Writing a file that teammates write too."""

import io
import json
import zipfile
from pathlib import Path

import pytest
from git_team import FILE, git, record, save, shop  # noqa: F401
from machines import FIXTURES

pytestmark = pytest.mark.usefixtures("shop")
PHRASE = {"WAGGLE_PASSPHRASE": "four words are plenty"}


def diverge(laptop, desktop):
    laptop.add("At the start.")
    save(laptop)
    git("switch", "-qc", "side")
    desktop.run("pull", FILE)
    desktop.add("From the side.")
    save(desktop)
    git("switch", "-q", "main")
    laptop.add("On main.")
    save(laptop)


@pytest.mark.parametrize(("verb", "checkout"), [("merge", "--ours"), ("rebase", "--theirs"), ("cherry-pick", "--ours")])
def test_without_the_driver_both_sides_come_from_the_index(laptop, desktop, verb, checkout):
    diverge(laptop, desktop)
    assert "CONFLICT" in git(verb, "side", check=False)
    git("checkout", checkout, FILE)
    assert "waggle pull" in laptop.run("commit", "-o", FILE, code=2).err
    laptop.run("pull", FILE)
    assert laptop.json("commit", "-o", FILE)["left_out"] == []
    assert laptop.texts(FILE) == laptop.texts() == ["At the start.", "From the side.", "On main."]


def test_without_the_driver_a_revert_takes_back_its_commit(laptop):
    for text in ("First.", "A mistake.", "Later work."):
        laptop.add(text)
        save(laptop)
    assert "CONFLICT" in git("revert", "--no-edit", "HEAD~1", check=False)
    laptop.run("pull", FILE)
    laptop.run("commit", "-o", FILE)
    assert laptop.texts(FILE) == laptop.texts() == ["First.", "Later work."]


@pytest.mark.parametrize(
    "options", [("--sign",), ("--encrypt", "--sign"), ("--format", "v2", "--sign"), ("--format", "backup")]
)
def test_a_write_with_no_change_leaves_the_file_alone(laptop, desktop, options):
    laptop.add("The port is 80.")
    save(laptop, *options, **PHRASE)
    desktop.run("pull", FILE, **PHRASE)
    for machine, again in ((desktop, ()), (laptop, options)):
        assert "is up to date" in machine.run("commit", "-o", FILE, *again, **PHRASE).out
        assert git("status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize("options", [("--sign",), ("--encrypt",), ("--format", "v2"), ("--redact", "nothing")])
def test_an_option_that_changes_the_file_is_a_change(laptop, options):
    laptop.add("The port is 80.")
    save(laptop)
    assert not laptop.json("commit", "-o", FILE, *options, **PHRASE)["unchanged"]
    assert FILE in git("status", "--porcelain")


@pytest.mark.parametrize("format", ["abhi", "v2", "backup"])
def test_a_teammate_must_redact_too_even_if_nothing_has_matched_yet(laptop, desktop, format):
    laptop.add("The port is 80.")
    patterns = ("--redact", "Acme", "--redact", "Zorblax")
    save(laptop, "--format", format, *patterns)
    desktop.run("pull", FILE)
    desktop.add("Acme pays late.")
    for too_few in ((), patterns[2:]):
        assert "with 2 patterns" in desktop.run("commit", "-o", FILE, *too_few, code=2).err
    save(desktop, *patterns)
    assert desktop.texts(FILE) == ["The port is 80.", "[redacted] pays late."]


def test_a_file_says_nothing_of_its_patterns_but_their_number(laptop):
    laptop.add("The port is 80.")
    for name in ("Acme", "Zorblax"):
        laptop.run("commit", "-o", f"{name}.abhi", "--redact", name)
    assert Path("Acme.abhi").read_bytes() == Path("Zorblax.abhi").read_bytes()
    assert (
        json.loads(zipfile.ZipFile(io.BytesIO(Path("Acme.abhi").read_bytes())).read("manifest.json"))["redactions"] == 1
    )


def test_the_driver_keeps_a_file_redacted(laptop, desktop):
    laptop.run("git", "install")
    diverge(laptop, desktop)
    save(laptop, "--redact", "Acme")
    git("switch", "-q", "side")
    git("merge", "main")
    desktop.run("pull", FILE)
    assert "--redact" in desktop.run("commit", "-o", FILE, code=2).err


def test_a_redacted_file_of_the_first_release_is_known_by_its_text(desktop):
    Path("../old.abhi").write_bytes((FIXTURES / "frozen/0.1.0/redacted.abhi").read_bytes())
    desktop.run("pull", "../old.abhi")
    assert "--redact" in desktop.run("commit", "-o", "../old.abhi", code=2).err
    for _ in range(2):  # a file that merely passes those records on is not redacted itself
        desktop.run("commit", "-o", "../own.abhi", "--for", "others", "--scope", "all")
