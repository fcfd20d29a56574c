"""The merge driver and textconv, under real git."""

import subprocess
from pathlib import Path

import pytest

FILE = "team memory.abhi"


def git(*arguments, check=True):
    done = subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8")
    assert not (check and done.returncode), done
    return done.stdout + done.stderr


@pytest.fixture
def repo(laptop, tmp_path, monkeypatch):
    (tmp_path / "repo").mkdir()
    monkeypatch.chdir(tmp_path / "repo")
    git("init", "-q", "-b", "main")
    git("config", "user.name", "test")
    git("config", "user.email", "test@example.com")
    git("commit", "-q", "--allow-empty", "-m", "start")
    Path(".gitattributes").write_bytes(b"*.png binary")
    laptop.run("git", "install")
    laptop.run("git", "install")


def save(machine, *options):
    machine.run("commit", "-o", FILE, *options)
    git("add", "-A")
    git("commit", "-qm", "memory")
    return git("rev-parse", "HEAD").strip()


def diverge(laptop, desktop, *options):
    port = laptop.add("The port is 80.", "--label", "Port")
    save(laptop, *options)
    git("switch", "-qc", "side")
    desktop.run("pull", FILE)
    desktop.run("edit", port, "The port is 8080.")
    desktop.add("From the side.")
    save(desktop)
    git("switch", "-q", "main")
    laptop.run("edit", port, "The port is 443.")
    save(laptop)


def test_install_adds_one_line_and_caches_nothing(repo):
    assert Path(".gitattributes").read_bytes() == b"*.png binary\n*.abhi merge=waggle diff=waggle -text\n"
    assert git("config", "diff.waggle.cachetextconv") == "false\n"


def test_install_outside_a_repository_says_so(laptop, monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert "git work tree" in laptop.run("git", "install", code=2).err


@pytest.mark.parametrize("verb", ["merge", "rebase"])
@pytest.mark.parametrize("format", ["abhi", "v2"])
def test_git_keeps_both_sides_and_the_format(repo, laptop, desktop, verb, format):
    diverge(laptop, desktop, "--format", format)
    assert "1 open conflict" in git(verb, "side")
    assert laptop.texts(FILE) == ["From the side.", "The port is 443.", "The port is 8080."]
    assert laptop.json("show", FILE)["format"] == format
    assert git("status", "--porcelain") == ""


def test_an_encrypted_file_stays_so_and_without_its_passphrase_is_left_to_the_user(repo, laptop, desktop, monkeypatch):
    monkeypatch.setenv("WAGGLE_PASSPHRASE", "a long passphrase")
    diverge(laptop, desktop, "--encrypt")
    ours = Path(FILE).read_bytes()
    with monkeypatch.context() as locked:
        locked.delenv("WAGGLE_PASSPHRASE")
        assert "needs its passphrase" in git("diff", "main", "side")
        assert "CONFLICT" in git("merge", "side", check=False)
        assert Path(FILE).read_bytes() == ours
        git("merge", "--abort")
    git("merge", "side")
    assert laptop.json("show", FILE).items() >= {"encrypted": True, "node_count": 3}.items()


def test_a_file_that_both_sides_added_is_merged(repo, laptop, desktop):
    git("add", "-A")
    git("commit", "-qm", "start")
    git("branch", "side")
    laptop.add("One.")
    save(laptop)
    git("switch", "-q", "side")
    desktop.add("Two.")
    save(desktop)
    git("merge", "main")
    assert laptop.texts(FILE) == ["One.", "Two."]


def test_git_diff_reads_as_text_and_ignores_modules_in_the_work_tree(repo, laptop, desktop):
    diverge(laptop, desktop)
    Path("click.py").write_text("raise SystemExit('a cloned file ran')")
    assert "-  | The port is 443.\n+  | The port is 8080.\n" in git("diff", "main", "side")


def test_revert_takes_back_just_that_commit_on_every_machine(repo, laptop):
    port = laptop.add("The port is 80.", "--label", "Port")
    doomed = laptop.add("Deleted by mistake.")
    save(laptop)
    laptop.run("edit", port, "The port is 81.")
    laptop.run("rm", doomed)
    laptop.add("A mistake.")
    mistake = save(laptop)
    laptop.run("edit", port, "--label", "Dock")
    laptop.add("Later work.")
    save(laptop)
    git("revert", "--no-edit", mistake)
    laptop.run("pull", FILE)
    assert laptop.texts(FILE) == laptop.texts() == ["Deleted by mistake.", "Later work.", "The port is 80."]
    assert laptop.json("show", "--node", port).items() >= {"label": "Dock", "conflict": None}.items()


def test_cherry_pick_brings_one_commit_and_a_later_merge_brings_the_rest(repo, laptop, desktop):
    port = laptop.add("The port is 80.", "--label", "Port")
    save(laptop)
    git("switch", "-qc", "side")
    desktop.run("pull", FILE)
    desktop.run("edit", port, "The port is 8080.")
    desktop.add("Not picked.")
    save(desktop)
    desktop.run("edit", port, "--label", "Dock")
    desktop.add("Picked.")
    picked = save(desktop)
    git("switch", "-q", "main")
    laptop.add("On main.")
    save(laptop)
    git("cherry-pick", picked)
    assert laptop.texts(FILE) == ["On main.", "Picked.", "The port is 80."]
    assert laptop.json("show", FILE, "--node", port)["label"] == "Dock"
    git("merge", "side")
    assert laptop.texts(FILE) == ["Not picked.", "On main.", "Picked.", "The port is 8080."]
    laptop.run("fsck", FILE, "--no-conflicts")


def test_a_markdown_diff_keeps_memory_text_inside_its_fence(laptop):
    laptop.add("````\n@everyone <img src=x>", "--label", "Odd")
    lines = laptop.run("diff", "--format", "markdown").out.splitlines()
    assert lines[2:5] == ["| nodes | 1 | 0 | 0 |", "", "`````diff"]
    assert lines[-2:] == ["+     @everyone <img src=x>", "`````"]


def narrower_view(machine, id):
    return "--project", "shop", "--no-transcripts"


def ignore_rule(machine, id):
    (machine.folder / ".abhiignore").write_text("*/*/*salary*\n")
    return ()


def private_mark(machine, id):
    machine.run("edit", id, "--private")
    return ()


@pytest.mark.parametrize(
    ("leave_out", "narrowed", "verb"),
    [
        (narrower_view, "side", "merge"),
        (ignore_rule, "side", "merge"),
        (private_mark, "side", "merge"),
        (private_mark, "side", "cherry-pick"),
        (private_mark, "main", "rebase"),
        (narrower_view, "main", "merge"),
    ],
)
def test_what_one_side_left_out_of_its_file_is_not_deleted(repo, laptop, desktop, leave_out, narrowed, verb):
    port = laptop.add("The port is 80.", "--project", "shop")
    salary = laptop.add("The salary is due.", "--project", "staff")
    save(laptop, "--scope", "all")
    desktop.run("pull", FILE, "--project", "*")
    git("branch", "side")
    git("switch", "-q", narrowed)
    laptop.add("From the laptop.", "--project", "shop")
    save(laptop, *leave_out(laptop, salary))
    git("switch", "-q", "main" if narrowed == "side" else "side")
    desktop.run("link", port, "depends_on", salary)
    save(desktop, "--scope", "all")
    git("switch", "-q", "main")
    git(verb, "side")
    laptop.run("fsck", FILE, "--no-conflicts")
    for machine in (laptop, desktop):
        machine.run("pull", FILE, "--project", "*")
        assert machine.texts() == ["From the laptop.", "The port is 80.", "The salary is due."]
        assert machine.json("show")["edge_count"] == 1


def test_merging_a_branch_that_holds_an_older_file_takes_nothing_back(repo, laptop):
    port = laptop.add("The port is 80.", "--label", "Port")
    save(laptop)
    laptop.run("commit", "-o", "../old.abhi", "--no-include-embeddings")
    laptop.run("edit", port, "The port is 81.")
    laptop.add("Newer.")
    save(laptop)
    git("switch", "-qc", "side")
    Path("../old.abhi").replace(FILE)
    git("commit", "-qam", "a stale copy")
    git("switch", "-q", "main")
    laptop.add("On main.")
    save(laptop)
    git("merge", "side")
    assert laptop.texts(FILE) == ["Newer.", "On main.", "The port is 81."]


def test_reverting_a_commit_that_only_added_deletes_what_it_added(repo, laptop):
    for text in ("First.", "A mistake.", "Later work."):
        laptop.add(text)
        save(laptop)
    git("revert", "--no-edit", "HEAD~1")
    laptop.run("pull", FILE)
    assert laptop.texts() == ["First.", "Later work."]


def test_a_merge_of_two_projects_files_lets_no_third_project_into_the_repository(repo, laptop):
    for project in ("shop", "blog", "diary"):
        laptop.add(f"About the {project}.", "--project", project)
    for project in ("shop", "blog"):
        laptop.run("commit", "-o", f"{project}.abhi", "--project", project)
    laptop.run("merge", "shop.abhi", "blog.abhi", "-o", FILE)
    assert "--scope all" in laptop.run("commit", "-o", FILE, code=2).err
    assert laptop.json("show", FILE)["projects"] == ["blog", "shop"]
