"""Encryption and signatures, through the commands."""

import io
import json
import os
import select
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from leaks import PHRASE, UNLOCK, add, in_file, without_a_key
from machines import FIXTURES, REFERENCE

from abhi.file import schema3

TEXT = "Zorblax pays late."


@pytest.fixture
def owner(laptop):
    add(laptop, TEXT, project="Zorblax-deal", session_id="Zorblax-call")
    return laptop


def new_key(machine):
    return machine.json("key", "new")["public_key"]


@pytest.mark.parametrize("format", ["abhi", "v2", "backup"])
def test_an_encrypted_file_shows_no_text_name_or_hash(owner, desktop, format):
    owner.run("commit", "-o", "out.abhi", "--format", format, "--project", "Zorblax-deal", "--encrypt", *UNLOCK)
    assert b"Zorblax" not in without_a_key("out.abhi")
    assert owner.hash.removeprefix("sha256:").encode() not in without_a_key("out.abhi")
    desktop.run("pull", "out.abhi", *UNLOCK)
    assert desktop.hash == owner.hash


def test_encryption_adds_under_one_percent(laptop):
    for _ in range(40):
        add(laptop, os.urandom(1000).hex())
    laptop.run("commit", "-o", "plain.abhi")
    laptop.run("commit", "-o", "sealed.abhi", "--encrypt", *UNLOCK)
    assert Path("sealed.abhi").stat().st_size < Path("plain.abhi").stat().st_size * 1.01


def test_each_recipient_and_the_passphrase_open_a_file_and_nobody_else(owner, machine):
    ann, bob, eve = map(machine, ("ann", "bob", "eve"))
    owner.run("key", "trust", new_key(ann), "ann")
    owner.run("commit", "-o", "out.abhi", "--recipient", "Ann", "--recipient", new_key(bob), *UNLOCK)
    new_key(eve)
    assert ann.texts("out.abhi") == bob.texts("out.abhi") == eve.texts("out.abhi", *UNLOCK) == [TEXT]
    assert "passphrase" in eve.run("show", "out.abhi", code=2).err


def test_a_recipient_who_writes_the_file_again_keeps_the_other_readers(owner, desktop):
    owner.run("commit", "-o", "out.abhi", "--recipient", new_key(desktop), *UNLOCK)
    desktop.run("pull", "out.abhi")
    add(desktop, "Theirs.")
    desktop.run("commit", "-o", "out.abhi")
    assert b"Zorblax" not in without_a_key("out.abhi")
    assert b"Theirs." in in_file("out.abhi")


def test_an_identity_moves_to_another_machine(owner, desktop):
    key = new_key(owner)
    assert owner.run("key", "export").out.strip() == key
    owner.run("commit", "-o", "out.abhi", "--recipient", "default")
    owner.run("key", "export", "--secret", "-o", "identity")
    owner.run("key", "export", "-o", "identity", code=2)
    desktop.run("key", "import", "identity")
    assert desktop.json("key", "list")["keys"] == [{"name": "default", "public_key": key, "own": True}]
    assert desktop.texts("out.abhi") == [TEXT]
    if os.name == "posix":
        assert {Path(name).stat().st_mode & 0o777 for name in ("identity", "out.abhi")} == {0o600}


@pytest.mark.parametrize(
    "verb", [("show",), ("fsck",), ("grep", "Zorblax"), ("diff", REFERENCE / "empty.abhi"), ("pull",), ("restore",)]
)
def test_every_verb_reads_an_encrypted_file(owner, desktop, verb):
    owner.run("commit", "-o", "out.abhi", "--recipient", new_key(desktop))
    desktop.run(*verb, "out.abhi")
    assert "encrypted" in owner.run(*verb, "out.abhi", code=2).err


@pytest.mark.parametrize("format", ["abhi", "v2", "backup"])
@pytest.mark.parametrize("verb", [("convert",), ("merge", REFERENCE / "empty.abhi")])
def test_what_is_made_from_an_encrypted_file_stays_encrypted(owner, desktop, verb, format):
    owner.run("commit", "-o", "in.abhi", "--recipient", new_key(desktop))
    desktop.run(*verb, "in.abhi", "-o", "out.abhi", "--format", format)
    assert b"Zorblax" not in without_a_key("out.abhi")
    assert desktop.texts("out.abhi") == [TEXT]
    desktop.run(*verb, "in.abhi", "-o", "plain.abhi", "--format", format, "--decrypt")
    assert b"Zorblax" in without_a_key("plain.abhi")


def test_files_for_different_readers_merge_only_to_named_ones(owner, desktop):
    mine, theirs = new_key(owner), new_key(desktop)
    owner.run("commit", "-o", "narrow.abhi", "--recipient", mine)
    owner.run("commit", "-o", "wide.abhi", "--recipient", mine, "--recipient", theirs)
    assert "same readers" in owner.run("merge", "narrow.abhi", "wide.abhi", "-o", "out.abhi", code=2).err
    assert "same readers" in owner.run("convert", "narrow.abhi", "-o", "wide.abhi", code=2).err
    owner.run("merge", "narrow.abhi", "wide.abhi", "-o", "out.abhi", "--recipient", mine)
    desktop.run("show", "out.abhi", code=2)


def test_no_plaintext_reaches_a_temporary_file(owner, desktop, tmp_path, monkeypatch):
    for _ in range(100):
        add(owner, f"Zorblax {os.urandom(500).hex()}")
    owner.run("commit", "-o", "stick/in.abhi", "--recipient", new_key(desktop))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "stick"))
    write, seen = schema3.write, {}

    def write_and_look(stream, outgoing):
        content_hash = write(stream, outgoing)
        files = (path for path in Path("stick").rglob("*") if path.is_file() and path.name != ".gitignore")
        seen.update({path.name: without_a_key(path) for path in files})
        return content_hash

    monkeypatch.setattr(schema3, "write", write_and_look)
    desktop.run("merge", "stick/in.abhi", "stick/in.abhi", "-o", "stick/out.abhi")
    (temporary,) = seen.keys() - {"in.abhi"}
    assert len(seen[temporary]) > 30_000
    assert seen[temporary].startswith(b"WGE")
    assert b"Zorblax" not in seen[temporary]
    assert sorted(path.name for path in Path("stick").iterdir()) == ["in.abhi", "out.abhi"]


@pytest.mark.parametrize("name", ["encrypted.abhi", "signed.abhi", "signed-encrypted.abhi"])
def test_the_files_of_the_reference_open(laptop, name):
    report = laptop.run("pull", REFERENCE / name, WAGGLE_PASSPHRASE="correct horse").out
    assert len(laptop.texts()) == 30
    assert ("not trusted" in report) == name.startswith("signed")


def assert_turned_away(machine, path, cause, *options, **env):
    for verb in (("pull",), ("convert", "-o", "new.abhi")):
        assert cause in machine.run(*verb, path, *options, code=2, **env).err
    assert not Path("new.abhi").exists()
    assert machine.texts() == []


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def test_a_wrong_passphrase_applies_nothing(owner, desktop):
    owner.run("commit", "-o", "out.abhi", "--encrypt", *UNLOCK)
    assert_turned_away(desktop, "out.abhi", "passphrase is wrong", *UNLOCK, PHRASE="guess")
    assert_turned_away(desktop, REFERENCE / "encrypted.abhi", "passphrase is wrong", *UNLOCK)


@pytest.mark.parametrize(
    "harm",
    [
        lambda data: flipped(data, len(data) - 200),
        lambda data: data[:-50],
        lambda data: data[:6] + data[86:166] + data[6:86] + data[166:],
    ],
    ids=["changed byte", "cut stream", "swapped slots"],
)
def test_an_altered_envelope_applies_nothing(owner, desktop, harm):
    owner.run("commit", "-o", "out.abhi", "--recipient", new_key(owner), "--recipient", new_key(desktop))
    Path("out.abhi").write_bytes(harm(Path("out.abhi").read_bytes()))
    assert_turned_away(desktop, "out.abhi", "out.abhi")
    desktop.run("fsck", "out.abhi", code=1)


@pytest.mark.parametrize("name", ["absurd-kdf-memory.wge", "absurd-kdf-passes.wge"])
def test_an_absurd_kdf_cost_is_refused(desktop, name):
    assert_turned_away(desktop, FIXTURES / "envelope" / name, "limit", *UNLOCK)


@pytest.mark.parametrize("value", [None, "", "  "])
@pytest.mark.parametrize("encrypt", [(), ("--encrypt",)])
def test_an_unset_or_empty_variable_writes_nothing(owner, value, encrypt):
    assert "unset or empty" in owner.run("commit", "-o", "out.abhi", *encrypt, *UNLOCK, code=2, PHRASE=value).err
    assert not Path("out.abhi").exists()


def test_encrypt_without_any_key_writes_nothing(owner):
    assert "needs a passphrase" in owner.run("commit", "-o", "out.abhi", "--encrypt", code=2).err
    assert not Path("out.abhi").exists()


def test_a_passphrase_file_may_be_saved_by_notepad(owner):
    Path("phrase.txt").write_bytes(f"\ufeff{PHRASE}\r\n".encode())
    owner.run("commit", "-o", "out.abhi", "--passphrase-file", "phrase.txt")
    assert Path("out.abhi").read_bytes().startswith(b"WGE")
    assert TEXT.encode() in in_file("out.abhi")


def test_configured_recipients_encrypt_new_files(owner):
    owner.run("commit", "-o", "out.abhi", WAGGLE_RECIPIENTS=new_key(owner))
    assert owner.json("show", "out.abhi")["encrypted"]


def test_the_mcp_server_takes_keys_from_its_own_settings(owner, monkeypatch):
    Path("phrase.txt").write_text(PHRASE)
    monkeypatch.setenv("WAGGLE_PASSPHRASE_FILE", "phrase.txt")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    with owner.spawn("serve", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return server.stdout.readline() if "id" in message else ""

        def call(id, tool, **arguments):
            return send(id=id, method="tools/call", params={"name": tool, "arguments": arguments})

        send(id=1, method="initialize", params=hello)
        send(method="notifications/initialized")
        call(2, "commit", output_path="out.abhi", encrypt=True)
        assert TEXT in call(3, "grep", query_text="pays", input_path="out.abhi")
    assert b"Zorblax" not in without_a_key("out.abhi")


def in_a_terminal(machine, answers, *arguments):
    """Run a command, type an answer at each prompt, and return its exit code and the screen."""
    screen, terminal = os.openpty()
    shown = b""
    with machine.spawn(*arguments, stdin=terminal, stdout=terminal, stderr=terminal, start_new_session=True) as process:
        try:
            for number, answer in enumerate(answers, start=1):
                while shown.count(b": ") < number:
                    assert select.select([screen], [], [], 30)[0], shown
                    shown += os.read(screen, 4096)
                os.write(screen, f"{answer}\n".encode())
            process.wait(30)
        finally:
            process.kill()
    while select.select([screen], [], [], 0)[0]:
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    return process.returncode, shown.decode()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_the_prompt_confirms_a_new_passphrase_and_never_shows_it(owner):
    phrase = "four words are plenty"
    code, screen = in_a_terminal(owner, [phrase, phrase], "commit", "-o", "out.abhi", "--encrypt")
    assert (code, "New passphrase" in screen, phrase in screen) == (0, True, False)
    code, screen = in_a_terminal(owner, [phrase], "merge", "out.abhi", "out.abhi", "-o", "out.abhi")
    assert (code, screen.count("Passphrase"), phrase in screen) == (0, 1, False)
    assert b"Zorblax" not in without_a_key("out.abhi")
    assert TEXT in owner.run("grep", "pays", "out.abhi", WAGGLE_PASSPHRASE=phrase).out


@pytest.mark.parametrize("format", ["abhi", "v2"])
def test_a_signature_is_checked_and_its_trust_is_told(owner, desktop, format):
    owner.run("commit", "-o", "out.abhi", "--sign", "--format", format)
    assert "not trusted" in desktop.run("fsck", "out.abhi").out
    desktop.run("fsck", "out.abhi", "--require-signature", code=1)
    assert_turned_away(desktop, "out.abhi", "not trusted", "--require-signature")
    desktop.run("key", "trust", owner.run("key", "export").out.strip(), "ann")
    assert "signed by ann" in desktop.run("pull", "out.abhi", "--require-signature").out


def test_a_file_of_trusted_keys_takes_the_place_of_the_keyring(owner, desktop):
    owner.run("commit", "-o", "out.abhi", "--sign")
    Path("keys").write_bytes(f"\ufeff# team\r\n\r\n{owner.run('key', 'export').out.strip()}\tAnn Lee\r\n".encode())
    Path("nobody").write_text("")
    assert "Ann Lee" in desktop.run("fsck", "out.abhi", "--require-signature", "--trusted-keys", "keys").out
    owner.run("fsck", "out.abhi", "--require-signature", "--trusted-keys", "nobody", code=1)
    owner.run("fsck", "out.abhi", "--require-signature", "--trusted-keys", "", code=2)


def repack(path, member, change):
    """Change or drop one member, and leave a sound ZIP."""
    with zipfile.ZipFile(io.BytesIO(Path(path).read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            if (data := change(old.read(name)) if name == member else old.read(name)) is not None:
                new.writestr(name, data)


@pytest.mark.parametrize("member", ["manifest.json", "nodes.jsonl.zst", "vectors/0.int8"])
def test_a_signature_covers_the_commit_and_every_member(owner, desktop, member):
    owner.run("pull", REFERENCE / "plain.abhi")
    add(owner, "More.")
    owner.run("commit", "-m", "honest", "-o", "out.abhi", "--sign")
    repack("out.abhi", member, lambda data: flipped(data, data.find(b"honest") if member == "manifest.json" else 40))
    assert_turned_away(desktop, "out.abhi", "out.abhi")
    assert "signed by" not in desktop.run("fsck", "out.abhi", code=1).out


def test_a_stripped_signature_does_not_pass_as_required(owner, desktop):
    owner.run("commit", "-o", "out.abhi", "--sign")
    repack("out.abhi", "signature.json", lambda data: None)
    assert_turned_away(desktop, "out.abhi", "not signed", "--require-signature")


def test_a_merge_drops_signatures_unless_asked_to_sign(owner):
    owner.run("commit", "-o", "in.abhi", "--sign")
    for options in ((), ("--sign",)):
        owner.run("merge", "in.abhi", "in.abhi", "-o", "out.abhi", *options)
        assert owner.json("show", "out.abhi")["signed"] == bool(options)


@pytest.mark.parametrize(
    "command", [("export-markdown-vault",), ("export-graphml", "-o"), ("export-context-bundle", "-o")], ids=min
)
def test_with_usual_recipients_plain_formats_are_written_only_on_request(laptop, command):
    add(laptop, "Zorblax pays late.")
    setting = {"WAGGLE_RECIPIENTS": new_key(laptop)}
    assert "--decrypt" in laptop.run(*command, "out.md", code=2, **setting).err
    assert not Path("out.md").exists()
    laptop.run(*command, "out.md", "--decrypt", **setting)
    assert Path("out.md").exists()
