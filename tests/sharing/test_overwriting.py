"""Writing where a file is already, and writing into a git work tree."""

from pathlib import Path

import pytest
from leaks import OUTPUTS, UNLOCK, add, in_file
from machines import REFERENCE


@pytest.fixture
def owner(laptop):
    add(laptop, "Zorblax runs the shop in Oslo.", project="shop")
    add(laptop, "hidden", project="diary")
    return laptop


def refused(machine, path, *arguments):
    """The error of a command that must leave the file as it was."""
    before = Path(path).read_bytes()
    error = machine.run(*arguments, "-o", path, code=2).err
    assert Path(path).read_bytes() == before
    assert not list(Path().glob(".waggle-*"))
    return error


@pytest.mark.parametrize("options", OUTPUTS.values(), ids=OUTPUTS)
def test_writing_again_keeps_view_format_and_encryption(owner, options):
    owner.run("commit", "-o", "out.abhi", "--project", "shop", "--no-transcripts", *options)
    before = owner.json("show", "out.abhi", *UNLOCK)
    add(owner, "More.", project="shop")
    owner.run("commit", "-o", "out.abhi", WAGGLE_PASSPHRASE="tide pool")
    after = owner.json("show", "out.abhi", *UNLOCK)
    assert all(after[key] == before[key] for key in ("format", "view", "encrypted"))
    assert after["node_count"] == 2
    assert b"hidden" not in in_file("out.abhi")


def test_scope_all_widens_a_file(owner):
    owner.run("commit", "-o", "out.abhi", "--project", "shop")
    owner.run("commit", "-o", "out.abhi", "--scope", "all")
    assert owner.texts("out.abhi") == owner.texts()


@pytest.mark.parametrize("options", [(), ("--project", "shop"), ("--redact", "Zorblax")])
def test_writing_again_without_a_change_gives_the_same_bytes(owner, options):
    for path in ("one.abhi", "two.abhi", "two.abhi"):
        owner.run("commit", "-o", path, *options)
    assert Path("one.abhi").read_bytes() == Path("two.abhi").read_bytes()


@pytest.mark.parametrize("work", ["add", "edit", "rm"])
@pytest.mark.parametrize("format", ["abhi", "v2", "backup"])
def test_unpulled_work_is_not_written_over(owner, desktop, work, format):
    owner.run("commit", "-o", "team.abhi", "--format", format)
    desktop.run("pull", "team.abhi")
    (id,) = desktop.json("grep", "Oslo")["node_ids"]
    desktop.run(*{"add": ("add", "Theirs."), "edit": ("edit", id, "Theirs."), "rm": ("rm", id)}[work])
    desktop.run("commit", "-o", "team.abhi")
    assert "waggle pull" in refused(owner, "team.abhi", "commit")
    owner.run("pull", "team.abhi")
    owner.run("commit", "-o", "team.abhi")
    assert owner.texts("team.abhi") == desktop.texts()


def test_overwrite_insists(owner, desktop):
    owner.run("commit", "-o", "team.abhi")
    add(desktop, "Theirs.")
    desktop.run("commit", "-o", "team.abhi", "--overwrite")
    assert owner.texts("team.abhi") == ["Theirs."]


@pytest.mark.parametrize("verb", [("convert", "all.abhi"), ("merge", "all.abhi", REFERENCE / "empty.abhi")])
def test_narrowing_a_file_in_place_does_not_lose_its_other_records(owner, desktop, verb):
    owner.run("commit", "-o", "all.abhi")
    assert "would be lost" in refused(desktop, "all.abhi", *verb, "--project", "shop")


def test_a_merge_may_replace_one_of_its_inputs(owner, desktop):
    owner.run("commit", "-o", "all.abhi")
    desktop.run("merge", "all.abhi", REFERENCE / "plain.abhi", "-o", "all.abhi")
    assert len(desktop.texts("all.abhi")) == 32


def test_an_old_commit_may_replace_a_file_whose_work_is_here(owner):
    owner.run("commit")
    add(owner, "Later.")
    owner.run("commit", "-o", "out.abhi")
    owner.run("convert", "HEAD~1", "-o", "out.abhi")
    assert "Later." not in owner.texts("out.abhi")


@pytest.mark.parametrize(
    "content", [b"my thesis", b'{"name": "package"}', b"PK\x05\x06" + bytes(18), REFERENCE / "memory.db", "own"]
)
def test_a_foreign_file_is_never_replaced(owner, content):
    path = owner.db if content == "own" else Path("out.abhi")
    if content != "own":
        path.write_bytes(content if isinstance(content, bytes) else content.read_bytes())
    assert "not an .abhi file" in refused(owner, path, "commit", "--overwrite", "--force")


def test_a_damaged_file_is_replaced_only_on_request(owner):
    owner.run("commit", "-o", "out.abhi")
    Path("out.abhi").write_bytes(Path("out.abhi").read_bytes()[:-50])
    assert "--overwrite" in refused(owner, "out.abhi", "commit")
    owner.run("commit", "-o", "out.abhi", "--overwrite")
    owner.run("fsck", "out.abhi")


def test_a_file_that_cannot_be_opened_does_not_become_plaintext(owner):
    owner.run("commit", "-o", "out.abhi", "--encrypt", *UNLOCK)
    refused(owner, "out.abhi", "commit")
    assert "--decrypt" in refused(owner, "out.abhi", "commit", "--overwrite")


@pytest.mark.parametrize("first", [("Zorblax",), ("Zorblax", "Oslo"), ("Oslo", "not there yet")])
def test_a_redacted_file_needs_all_its_patterns_again(owner, first):
    options = [part for pattern in first for part in ("--redact", pattern)]
    owner.run("commit", "-o", "out.abhi", *options)
    assert "--redact" in refused(owner, "out.abhi", "commit", *options[:-2])
    owner.run("commit", "-o", "out.abhi", *options, "--redact", "more")


def test_a_redacted_file_is_guarded_under_another_name(owner):
    owner.run("commit", "-o", "out.abhi", "--redact", "Zorblax")
    Path("out.abhi").rename("moved.abhi")
    assert "--redact" in refused(owner, "moved.abhi", "commit")


def test_a_redacted_view_is_not_taken_for_a_project(owner):
    owner.run("commit", "-o", "out.abhi", "--project", "shop", "--redact", "shop")
    assert "--project" in refused(owner, "out.abhi", "commit", "--redact", "shop")


def test_a_kept_view_does_not_silently_empty_a_file(owner):
    add(owner, "Next step.", project="shop", session_id="s1")
    owner.run("checkpoint-context", "-o", "out.abhi")
    assert "--scope all" in refused(owner, "out.abhi", "commit", "--project", "diary")
    owner.run("commit", "-o", "out.abhi", "--project", "diary", "--scope", "all")
    assert owner.texts("out.abhi") == ["hidden"]


def test_a_refused_file_records_no_commit(owner):
    Path("out.abhi").write_text("my thesis")
    refused(owner, "out.abhi", "commit")
    assert owner.json("commit")["created"]


@pytest.fixture(params=["folder", "file"])
def work_tree(request):
    """A linked work tree and a submodule have a file called .git."""
    Path("repo").mkdir()
    Path("repo/.git").mkdir() if request.param == "folder" else Path("repo/.git").write_text("gitdir: ../elsewhere")


@pytest.mark.parametrize("verb", [("commit",), ("convert", "HEAD")])
def test_several_projects_do_not_enter_a_work_tree_unasked(owner, work_tree, verb):
    owner.run("commit")
    error = owner.run(*verb, "-o", "repo/docs/out.abhi", code=2).err
    assert "diary, shop" in error
    assert "--scope all" in error
    assert not Path("repo/docs/out.abhi").exists()


@pytest.mark.parametrize("choice", [("--project", "shop"), ("--scope", "all"), ("--encrypt", "--for", "me", *UNLOCK)])
def test_a_choice_lets_a_file_into_a_work_tree_for_good(owner, work_tree, choice):
    owner.run("commit", "-o", "repo/out.abhi", *choice)
    owner.run("commit", "-o", "repo/out.abhi", WAGGLE_PASSPHRASE="tide pool")
    assert b"Oslo" in in_file("repo/out.abhi")


def test_decrypting_in_a_work_tree_needs_a_choice(owner, work_tree):
    owner.run("commit", "-o", "repo/out.abhi", "--encrypt", "--for", "me", *UNLOCK)
    assert "git work tree" in refused(owner, "repo/out.abhi", "commit", "--decrypt", *UNLOCK)


def test_a_plain_file_in_git_gains_a_project_only_on_this_machines_request(laptop, desktop):
    Path(".git").mkdir()
    shop = laptop.add("About the shop.", "--project", "shop")
    laptop.run("commit", "-o", "memory.abhi")
    for step in (("add", "Dear diary.", "--project", "diary"), ("rm", shop)):
        laptop.run(*step)
        assert "--scope all" in laptop.run("commit", "-o", "memory.abhi", code=2).err
    laptop.run("commit", "-o", "memory.abhi", "--scope", "all")
    laptop.add("About the blog.", "--project", "blog")
    laptop.run("commit", "-o", "memory.abhi")

    desktop.run("pull", "memory.abhi", "--project", "*")
    desktop.add("A new job.", "--project", "diary")
    assert "--scope all" in desktop.run("commit", "-o", "memory.abhi", code=2).err
    desktop.run("commit", "-o", "memory.abhi", "--project", "shop")
    assert desktop.texts("memory.abhi") == ["About the blog.", "Dear diary."]
    laptop.run("commit", "-o", "memory.abhi", "--project", "blog")
    assert laptop.texts("memory.abhi") == ["About the blog."]


def test_a_deleted_project_s_name_does_not_enter_git_in_its_tombstones(laptop):
    Path(".git").mkdir()
    laptop.add("About the shop.", "--project", "shop")
    laptop.run("commit", "-o", "memory.abhi")
    laptop.run("rm", laptop.add("Dear diary.", "--project", "diary"))
    assert "diary, shop" in laptop.run("commit", "-o", "memory.abhi", code=2).err
    laptop.run("commit", "-o", "memory.abhi", "--project", "shop")
