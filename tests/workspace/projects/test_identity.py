"""Which folders share a project, on one machine and between machines."""

import contextlib
import json
import shutil
import zipfile
from pathlib import Path

import pytest
import zstandard

from abhi import memory
from abhi.workspace.projects.repository import parse_remote

SHOP = "https://example.com/acme/shop.git"


def id_of(url):
    return parse_remote("origin", url, Path.cwd()).id


@pytest.mark.parametrize(
    "spellings",
    [
        [
            "https://github.com/acme/shop",
            "https://ada:p@ss@GitHub.com/Acme/Shop.git/",
            "https://github.com/acme/shop.git?token=1",
            "git@github.com:acme/shop.git",
            "git@github.com-work:acme/shop.git",
            "ssh://git@ssh.github.com:443/acme/shop.git",
        ],
        ["https://acme@dev.azure.com/acme/web/_git/shop", "git@ssh.dev.azure.com:v3/acme/web/shop"],
        ["https://git.example.com/scm/web/shop.git", "ssh://git@git.example.com:7999/web/shop.git"],
        ["/srv/git/shop.git", "file:///srv/git/shop.git", "/srv/git/shop"],
    ],
)
def test_spellings_of_one_remote_are_one_identity(spellings):
    assert len(set(map(id_of, spellings))) == 1


def test_the_host_and_the_whole_path_count():
    urls = ["a.example/x/web/shop", "b.example/x/web/shop", "a.example/y/web/shop"]
    assert len({id_of(f"https://{url}") for url in urls}) == 3


def test_two_repositories_of_one_name_stay_apart(laptop, north, south, add_in, context_in):
    assert add_in(laptop, north, "North pays late.") == "backend"
    assert "North" not in context_in(laptop, south)
    # Assistants and scripts pass the repository's name.
    assert add_in(laptop, south, "South ships Fridays.", "--project", "backend") == "south/backend"
    assert "South" in context_in(laptop, south, "--project", "backend")
    assert "South" not in context_in(laptop, north)
    with contextlib.chdir(south):
        laptop.run("commit", "-o", "memory.abhi", "--project", "backend")
    assert laptop.texts(south / "memory.abhi") == ["South ships Fridays."]


def test_a_repository_keeps_its_project_when_its_remote_or_folder_changes(laptop, repos, add_in):
    folder = repos.new("draft")
    assert add_in(laptop, folder) == "draft"
    folder = folder.rename(folder.with_name("moved"))
    assert add_in(laptop, folder) == "draft"
    for change in (("add", "origin", SHOP), ("set-url", "origin", "git@example.com:acme/store"), ("remove", "origin")):
        repos.git(folder, "remote", *change)
        assert add_in(laptop, folder) == "draft"
    assert add_in(laptop, repos.clone(folder, "later", "https://example.com/acme/store")) == "draft"


def test_clones_forks_work_trees_and_submodules_share_a_project(laptop, repos, add_in):
    shop, library = repos.new("shop", SHOP), repos.new("library", "https://example.com/acme/library")
    assert [add_in(laptop, shop), add_in(laptop, library)] == ["shop", "library"]
    fork = repos.clone(shop, "fork", "git@example.com:ada/my-shop.git")
    repos.git(fork, "remote", "add", "upstream", SHOP)
    repos.git(shop, "worktree", "add", "-q", "../fix")
    repos.git(shop, "submodule", "add", "-q", library, "vendor/library")
    folders = [repos.clone(shop, "local"), fork, repos.root / "fix", shop / "vendor/library"]
    assert [add_in(laptop, folder) for folder in folders] == ["shop"] * 4

    repos.git(shop, "worktree", "remove", "../fix")
    for removed in (repos.root / "fix/src", shop / ".claude/worktrees/old"):
        assert memory.project_of(laptop.workspace, removed) == "shop"


def test_copies_of_a_template_are_projects_of_their_own(laptop, repos, add_in):
    template = repos.new("starter")
    (template / ".waggle").mkdir()
    (template / ".waggle/config.toml").write_text('project = "starter"\n')
    repos.git(template, "add", ".")
    repos.git(template, "commit", "-qm", "Configure")
    add_in(laptop, template)
    with contextlib.chdir(repos.clone(template, "shop", SHOP)):
        assert "waggle project merge shop starter" in laptop.run("add", "A note.").err
    copy = shutil.copytree(template, repos.root / "client/starter")
    assert add_in(laptop, copy).startswith("starter-")
    assert laptop.json("project", "list")["projects"][0]["same_history_as"][0] == "starter"


def test_a_further_remote_or_a_reused_folder_joins_nothing(laptop, repos, north, south, add_in):
    add_in(laptop, north)
    repos.git(south, "remote", "add", "other", "git@example.com:north/backend.git")
    assert add_in(laptop, south) == "south/backend"
    north.rename(north.with_name("old"))
    assert add_in(laptop, repos.new("north/backend", "git@example.com:west/backend.git")) == "west/backend"


def test_imported_transcripts_of_namesakes_stay_apart(laptop, repos, north, south, add_in):
    add_in(laptop, north)
    folders = [north, south, repos.root / "gone/backend", "C:\\work\\backend"]
    for number, folder in enumerate(folders):
        line = {"type": "user", "uuid": f"u{number}", "sessionId": f"s{number}", "cwd": str(folder)}
        line |= {"timestamp": "2026-01-01T00:00:00Z", "message": {"content": f"Question {number}?"}}
        Path(f"{number}.jsonl").write_text(json.dumps(line) + "\n")
        laptop.run("import", f"{number}.jsonl")
    turns = {project.name: project.turns for project in memory.list_projects(laptop.workspace)}
    assert list(turns.values()) == [1] * 4
    assert {"backend", "south/backend"} < turns.keys()


@pytest.mark.parametrize("view", [[], ["--no-transcripts"]])
def test_namesakes_on_two_machines_get_the_same_distinct_names(
    laptop, desktop, north, south, add_in, context_in, contents, view
):
    add_in(laptop, north, "We deploy on Mondays.", "--label", "Deploys", "--session-id", "one")
    add_in(desktop, south, "We deploy on Fridays.", "--label", "Deploys", "--session-id", "two")
    laptop.run("remote", "init", "remote", "--no-encrypt", *view)
    laptop.run("sync")
    add_in(laptop, north, "Not sent yet.")
    desktop.run("clone", "remote")
    for machine in (desktop, laptop, desktop):
        machine.run("sync")
    assert view or laptop.hash == desktop.hash  # a view leaves out deleted context windows
    expected = {"north/backend": ["Not sent yet.", "We deploy on Mondays."], "south/backend": ["We deploy on Fridays."]}
    assert contents(laptop) == contents(desktop) == expected
    assert laptop.json("conflicts")["conflicts"] == []
    assert "Mondays" not in context_in(laptop, south)
    # On each machine the old name goes on meaning what it did.
    assert "Fridays" not in context_in(laptop, ".", "--project", "backend")
    assert "Fridays" in context_in(desktop, ".", "--project", "backend")
    desktop.run("fsck")


def test_a_late_push_under_a_name_that_two_projects_had_goes_to_its_own(
    laptop, desktop, north, south, add_in, contents
):
    add_in(laptop, north, "North.")
    add_in(desktop, south, "South.")
    laptop.run("remote", "init", "remote", "--no-encrypt")
    laptop.run("sync")
    desktop.run("clone", "remote")
    desktop.run("sync")
    add_in(laptop, north, "Late.")
    laptop.run("push")
    desktop.run("sync")
    assert contents(desktop)["south/backend"] == ["South."]
    laptop.run("sync")
    desktop.run("sync")
    assert contents(desktop) == {"north/backend": ["Late.", "North."], "south/backend": ["South."]}


def test_a_push_or_a_merge_of_files_does_not_mix_namesakes(laptop, desktop, north, south, add_in, contents):
    laptop.run("remote", "init", "remote", "--no-encrypt")
    desktop.run("clone", "remote")
    add_in(laptop, north, "North.")
    add_in(desktop, south, "South.")
    laptop.run("push")
    assert "different repositories" in desktop.run("push", code=2).err
    laptop.run("commit", "-o", "a.abhi")
    desktop.run("commit", "-o", "b.abhi")
    laptop.run("merge", "a.abhi", "b.abhi", "-o", "both.abhi")
    assert contents(laptop, "both.abhi") == {"north/backend": ["North."], "south/backend": ["South."]}


def test_a_teammates_file_means_its_own_repository(laptop, desktop, north, south, add_in):
    add_in(laptop, north, "North pays late.")
    add_in(desktop, south, "South ships Fridays.")
    with contextlib.chdir(south):
        desktop.run("commit", "-o", "memory.abhi", "--project", "backend")
        laptop.run("pull", "memory.abhi")
        laptop.run("add", "South uses Redis.")
        laptop.run("commit", "-o", "memory.abhi")
        desktop.run("pull", "memory.abhi")
    assert desktop.texts() == ["South ships Fridays.", "South uses Redis."]


def test_a_file_holds_no_password_path_or_other_project(laptop, repos, north, add_in):
    add_in(laptop, north)
    add_in(laptop, repos.new("clients/hidden", "https://ada:hunter2@example.com/south/backend.git"))
    laptop.run("commit", "-o", "out.abhi", "--project", "south/backend", "--for", "others")
    with zipfile.ZipFile("out.abhi") as archive:
        repos_data = zstandard.ZstdDecompressor().stream_reader(archive.read("repos.jsonl.zst")).read()
        data = (repos_data + archive.read("manifest.json")).decode()
    assert "same-as:project:" in data
    assert not [word for word in ("hunter2", "example.com", "clients", "hidden", "north") if word in data]


def test_reading_files_in_a_repository_creates_no_database(laptop, desktop, north, add_in):
    add_in(laptop, north)
    with contextlib.chdir(north):
        laptop.run("commit", "-o", "a.abhi", "--project", "backend")
        desktop.run("convert", "a.abhi", "-o", "b.abhi", "--project", "backend")
        desktop.run("merge", "a.abhi", "b.abhi", "-o", "c.abhi", "--project", "backend")
    assert desktop.texts(north / "c.abhi") == ["A note."]
    assert not desktop.db.exists()


def test_a_clone_joins_the_project_that_was_recorded_before_there_was_a_remote(
    laptop, desktop, repos, add_in, contents
):
    folder = repos.new("shop")
    add_in(laptop, folder, "First.")
    laptop.run("commit", "-o", folder / "memory.abhi")
    repos.git(folder, "add", ".")
    repos.git(folder, "commit", "-qm", "Remember")
    clone = repos.clone(folder, "elsewhere", SHOP)
    desktop.run("pull", clone / "memory.abhi")
    add_in(desktop, clone, "Second.")
    assert contents(desktop) == {"shop": ["First.", "Second."]}


@pytest.mark.parametrize("format", ["v2", "backup"])
def test_identity_travels_in_the_older_formats(laptop, desktop, north, south, add_in, format):
    add_in(laptop, north, "North.", "--session-id", "one")
    laptop.run("commit", "-o", "old", "--format", format)
    desktop.run("pull", "old")
    assert desktop.hash == laptop.hash
    assert add_in(desktop, south) == "south/backend"


def test_a_purge_of_a_projects_name_reaches_its_record_and_its_folders(laptop, repos, add_in):
    add_in(laptop, repos.new("zeppelin", "https://example.com/acme/zeppelin"))
    laptop.run("purge", "--matching", "zeppelin", "--yes")
    laptop.workspace.close()
    assert b"zeppelin" not in laptop.db.read_bytes()
