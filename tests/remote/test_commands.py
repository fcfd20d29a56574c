"""Setting remotes up, and what the commands say."""

import io
import shutil
from pathlib import Path

import pytest

from abhi.model import edits
from abhi.model import line as lines
from abhi.model.record import new_stamp
from abhi.remote.registry import Remote
from abhi.snapshot.changes import Change
from waggle_cli import config
from waggle_cli.mcp import tools  # noqa: F401
from waggle_cli.mcp.registry import TOOLS, Session
from waggle_cli.render import remotes
from waggle_cli.render.remotes import described


@pytest.mark.parametrize("url", ["memory", "memory.abhi"])
def test_a_passphrase_is_needed_once_on_each_machine(url, laptop, desktop):
    assert "needs a passphrase" in laptop.run("remote", "init", url, code=2).err
    assert not Path(url).exists()
    laptop.run("remote", "init", "team", url, WAGGLE_PASSPHRASE="tide pool")
    laptop.add("We use PostgreSQL.")
    laptop.run("sync")
    assert "needs its passphrase" in desktop.run("clone", url, code=2).err
    assert "passphrase is wrong" in desktop.run("clone", url, code=2, WAGGLE_PASSPHRASE="tidal pool").err
    desktop.run("clone", url, WAGGLE_PASSPHRASE="tide pool")
    assert desktop.run("sync").out == "Already up to date.\n"
    assert desktop.texts() == ["We use PostgreSQL."]


def test_remotes_are_listed_chosen_and_forgotten(laptop, tmp_path):
    assert "waggle remote init" in laptop.run("pull", code=2).err
    laptop.run("remote", "init", "home", "one", "--no-encrypt")
    laptop.run("remote", "init", "work", "two", "--no-encrypt", "--project", "shop", "--no-transcripts")
    own = "for your own machines, syncs automatically"
    assert laptop.run("remote", "list").out.splitlines() == [
        f"home  {tmp_path / 'one'}  (every project, {own}, branch main, NOT encrypted)",
        f"work  {tmp_path / 'two'}  (project shop, {own}, no turns, branch main, NOT encrypted)",
    ]
    assert "name one of home, work" in laptop.run("sync", code=2).err
    assert "already a remote" in laptop.run("remote", "init", "home", "three", code=2).err
    assert "holds only the project shop" in laptop.run("remote", "add", "x", "two", "--project", "y", code=2).err
    laptop.run("remote", "remove", "home")
    assert laptop.json("sync")["remote"] == "work"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ftp://user:hunter2@127.0.0.1/memory"], "not the address of a remote"),
        ([""], "not the address of a remote"),
        (["a/b", "memory"], "a remote's name"),
        (["memory", "--since-date", "soon"], "soon"),
        (["memory", "--recipient", "nobody"], "does not go with"),
        (["s3://memory", "--endpoint", "ftp://127.0.0.1"], "https://HOST"),
    ],
)
def test_bad_input_makes_no_remote(laptop, arguments, cause):
    error = laptop.run("remote", "init", *arguments, "--no-encrypt", code=2).err
    assert cause in error
    assert "hunter2" not in error
    assert not Path("memory").exists()
    assert laptop.json("remote", "list") == {"remotes": []}


def test_another_branch_is_pushed_only_on_request(folder, laptop):
    folder.init(laptop)
    laptop.add("We use Python.")
    laptop.run("sync")
    laptop.run("branch", "experiment")
    laptop.run("switch", "experiment")
    laptop.add("What if we used Rust?")
    before = folder.files()
    for command in (["push"], ["sync"], ["remote", "prune"]):
        assert "follows the branch main" in laptop.run(*command, code=2).err
    assert folder.files() == before
    assert laptop.json("push", "--this-branch")["pushed"]["nodes_created"] == 1


def test_quotes_from_outside_the_view_stay_here_while_edits_go(folder, laptop, desktop):
    def rewrite(id, content):
        store = laptop.workspace.store
        old = store.graph.lines("nodes", [id])[id]
        fields = {"content": content, "source_prompt": "Between us, the boss is wrong."}
        new = lines.encode(edits.rewrite("nodes", lines.decode(old), fields, new_stamp("laptop")))
        with store.writing():
            store.graph.write({"nodes": {id: Change(old, new)}})

    went_whole, quoting = laptop.add("Ship on Friday."), laptop.add("Use Go.")
    rewrite(quoting, "Use Rust.")
    folder.init(laptop, "--no-transcripts")
    laptop.run("sync")
    rewrite(quoting, "Use Zig.")
    rewrite(went_whole, "Ship on Monday.")
    laptop.run("sync")
    folder.clone(desktop)
    assert desktop.texts() == ["Ship on Monday.", "Use Zig."]
    assert not any(b"boss" in line for line in desktop.workspace.store.graph.all_lines("nodes"))


def test_an_encrypted_file_that_was_swapped_for_a_plain_one_gets_nothing(file, laptop, desktop):
    file.init(laptop)
    desktop.run("commit", "-o", "plain.abhi")
    shutil.copy("plain.abhi", file.url)
    laptop.add("Mine.")
    assert "no longer has the key" in laptop.run("push", code=2).err
    assert Path(file.url).read_bytes() == Path("plain.abhi").read_bytes()


def test_a_file_remote_is_an_ordinary_file(file, laptop):
    laptop.add("Mine.")
    file.init(laptop)
    laptop.run("push")
    laptop.run("fsck", file.url)
    laptop.add("More.")
    laptop.run("commit", "-o", file.url)
    assert laptop.run("sync").out == "Already up to date.\n"


def test_a_required_signature_is_not_bypassed(folder, laptop):
    folder.init(laptop)
    assert "signature is required" in laptop.run("pull", "--require-signature", code=2).err


def test_a_bucket_that_is_missing_or_unreachable_is_an_error(bucket, start_s3, laptop, desktop):
    assert "cannot list s3://absent" in desktop.run("clone", "s3://absent/x", *bucket.options, code=2).err
    server, endpoint = start_s3()  # every moto server in a process has the same buckets
    laptop.run("remote", "init", bucket.url, "--endpoint", endpoint, "--no-encrypt")
    server.stop()
    server._server.server_close()
    laptop.add("Mine.")
    error, hint = laptop.run("sync", code=2).err.splitlines()
    assert error.startswith(f"error: cannot list {bucket.url}")
    assert "network" in hint
    assert laptop.texts() == ["Mine."]


@pytest.mark.parametrize(
    ("arguments", "instead"),
    [
        (["push", "--drive", "--folder-id", "1abc"], "waggle remote init FOLDER"),
        (["push", "--project", "shop"], "waggle remote init"),
        (["push", "--output", "x.abhi"], "waggle commit -o"),
        (["share", "1abc"], "waggle commit -o FILE --recipient"),
    ],
)
def test_earlier_spellings_say_what_replaces_them(laptop, arguments, instead):
    assert instead in laptop.run(*arguments, code=2).err


def test_the_mcp_tool_returns_what_json_prints(folder, laptop):
    folder.init(laptop)
    laptop.add("Mine.")
    result = TOOLS["sync"].call(Session(config.Settings(), laptop.workspace), {})
    assert result["pushed"]["nodes_created"] == 1
    assert result.keys() == laptop.json("sync").keys()
    assert not TOOLS["sync"].core


def test_progress_shows_on_a_terminal_only(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    with remotes.progress() as watch:
        assert watch is None
    monkeypatch.setattr("sys.stderr", screen := Terminal())
    with remotes.progress() as watch:
        watch("Sending", 1375, 5500)
    assert "Sending chunks: 25% (1,375 of 5,500)" in screen.getvalue()


def test_a_key_for_several_projects_is_listed_with_them():
    remote = Remote(name="team", url="https://memory.example.com", kind="server", projects=("shop", "blog"))
    assert "(projects shop, blog, " in described(remote)
