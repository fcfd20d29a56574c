"""Each stated limit refuses by name and changes nothing. Where the real size is slow to make, the limit is lowered."""

import json
import zipfile
from pathlib import Path

import pytest

from abhi import limits
from abhi.file.legacy import schema2
from abhi.interop.readers import gemini_html, walk
from abhi.interop.readers.dialogue import without_elements
from abhi.interop.readers.html_text import html_text
from abhi.interop.readers.reading import read_paths
from benchmarks import abhi_v2
from waggle_cli.hooks import protocol

CARD = '<div class="outer-cell">'


def file(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


def backup(**node):
    return file(
        "in.json", json.dumps({"schema_version": 7, "nodes": [{"id": "a", "content": "x"} | node], "edges": []})
    )


def old_file(content):
    abhi_v2.write(Path("in.abhi"), {"nodes": [abhi_v2.node("a", content)]})
    return "in.abhi"


def repacked(more=(), **stated):
    """good.abhi with further members, and other values in its manifest."""
    with zipfile.ZipFile("good.abhi") as old, zipfile.ZipFile("in.abhi", "w") as new:
        members = {name: old.read(name) for name in old.namelist()} | dict(more)
        members["manifest.json"] = json.dumps(json.loads(members["manifest.json"]) | stated)
        for name, body in members.items():
            new.writestr(name, body)
    return "in.abhi"


def zipped(count):
    with zipfile.ZipFile("in.zip", "w") as archive:
        for number in range(count):
            archive.writestr(f"{number}.md", "A note.")
    return "in.zip"


def vault(text, name="a.md"):
    file(f"vault/{name}", text)
    return "vault"


def handoff(text):
    return file("in.json", json.dumps({"messages": [{"role": "user", "content": text}]}))


# The command, and what its error says.
PAST_A_LIMIT = {
    "a record that is added": (lambda: ["add", "x" * limits.RECORD_BYTES], "16 MiB"),
    "an id": (lambda: ["pull", backup(id="a" * 1025)], "1024"),
    "members": (lambda: ["pull", repacked({str(number): "" for number in range(256)})], "more than 256"),
    "a vector": (lambda: ["pull", repacked(vectors=[{"model": "m", "dim": 16_385, "count": 0}])], "16384"),
    "a signature": (lambda: ["pull", repacked({"signature.json": " " * 4097})], "4096 bytes"),
    "a file of keys": (lambda: ["key", "import", file("keys", "#" * (2**20 + 1))], "too large"),
    "a passphrase": (lambda: ["commit", "-o", "a", "--encrypt", "--passphrase-file", file("b", "x" * 4097)], "4096"),
    "a message": (lambda: ["ingest-transcript-handoff", handoff("x" * 2_000_001), "-o", "a"], "2,000,000"),
    "folders": (lambda: ["import", file("in/" + "a/" * 101 + "a.md", "A note.")[:2]], "nested too deeply"),
    "a vault's folders": (lambda: ["import-markdown-vault", vault("A note.", "a/" * 101 + "a.md")], "100 levels"),
    "a vault's note": (lambda: ["import-markdown-vault", vault("x" * (2 * limits.RECORD_BYTES + 1))], "32 MiB"),
    "front matter": (lambda: ["import-markdown-vault", vault(f"---\na: {'x' * 200_000}\n---\nA")], "200,000"),
    "a YAML alias": (lambda: ["import-markdown-vault", vault("---\na: &a [x]\nb: [*a, *a]\n---\nA")], "alias"),
}
# The limit that is lowered, the command, and what its error says.
PAST_A_LOWERED_LIMIT = {
    "a schema-2 row": (schema2, "_MAX_LINE", lambda: ["pull", old_file("x" * 2**21)], "a line of nodes.jsonl"),
    "a record that is pulled": (limits, "LINE_BYTES", lambda: ["pull", backup()], "with all its sides"),
    "a manifest": (limits, "MANIFEST_BYTES", lambda: ["pull", "good.abhi"], "manifest.json is larger"),
    "an index": (limits, "INDEX_BYTES", lambda: ["pull", "good.abhi"], "index.json.zst is larger"),
    "a ZIP's files": (walk, "MAX_ZIP_MEMBERS", lambda: ["import", zipped(11)], "more than 10 files"),
    "a ZIP's size": (walk, "MAX_ZIP_BYTES", lambda: ["import", zipped(2)], "unpacks to more than"),
    "an entry": (gemini_html, "MAX_CARD_CHARACTERS", lambda: ["import", file("a.html", CARD + "x" * 11)], "limit"),
}


@pytest.fixture
def refuses(laptop, desktop):
    desktop.add("Theirs.")
    desktop.run("commit", "-o", "good.abhi")

    def check(command, cause):
        assert cause in laptop.run(*command(), code=2).err
        assert laptop.texts() == []

    return check


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused(refuses, case):
    refuses(*PAST_A_LIMIT[case])


@pytest.mark.parametrize("case", PAST_A_LOWERED_LIMIT)
def test_input_past_a_lowered_limit_is_refused(refuses, monkeypatch, case):
    module, name, command, cause = PAST_A_LOWERED_LIMIT[case]
    monkeypatch.setattr(module, name, 10)
    refuses(command, cause)


def test_a_remotes_head_is_refused_by_the_size_in_its_name(laptop, desktop, monkeypatch):
    desktop.add("Theirs.")
    desktop.run("remote", "init", "folder", "--no-encrypt")
    desktop.run("sync")
    monkeypatch.setattr(limits, "MANIFEST_BYTES", 10)
    assert "impossible size" in laptop.run("clone", "folder", code=2).err


def test_a_hooks_input_has_a_limit(monkeypatch):
    monkeypatch.setattr(protocol, "MAX_EVENT_BYTES", 10)
    with pytest.raises(protocol.WaggleError, match="limit"):
        protocol.event_from(b'{"prompt": "Hello there"}')


def test_openings_that_never_close_are_text():
    """A search from each of them to the end would take hours."""
    starts = "<!-- waggle:auto-memory:start -->" * 50_000
    assert [note.content for note in read_paths([Path(file("a.md", starts))])] == [starts]
    typed = "<command-name>a</command-name>" * 50_000
    line = {"type": "user", "sessionId": "s", "message": {"content": f"{typed} Hello"}}
    assert [turn.transcript_text for turn in read_paths([Path(file("a.jsonl", json.dumps(line)))])] == ["Hello"]
    assert gemini_html.CARD.search("<div " + "outer-cell " * 200_000) is None
    assert without_elements(text := "x " + "<b>" * 200_000 + "</", ("b",)) == text


def test_text_on_standard_input_is_refused_at_the_size_of_a_record(laptop):
    assert "larger than 16 MiB" in laptop.run("add", "-", input=b"x" * (17 << 20), code=2).err


def test_html_that_never_closes_is_kept_as_text():
    assert html_text("<p>Tea &amp; cake</p>" + "<!--" * 250_000) == "Tea & cake\n\n" + "<!--" * 250_000
    assert html_text("<b>R</b>&D &amp") == "R&D &"
