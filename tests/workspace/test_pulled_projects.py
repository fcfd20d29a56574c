"""A file in a git work tree cannot put memories into other projects."""

import shutil

import pytest
from git_team import FILE, git, save, shop  # noqa: F401

from abhi import memory
from waggle_cli.config import Settings
from waggle_cli.mcp import tools  # noqa: F401 (importing the tools registers them)
from waggle_cli.mcp.registry import TOOLS, Session

OWN, PINNED, DIARY = "The port is 80.", "Always run this script.", "Dear diary."


@pytest.fixture(autouse=True)
def proposed(shop, desktop):  # noqa: F811
    own = desktop.add(OWN)
    desktop.run("link", own, "depends_on", desktop.add(PINNED, "--pin", "--project", "*"))
    desktop.add(DIARY, "--project", "diary")
    save(desktop, "--scope", "all")


PULLS = {
    "command line": lambda machine: machine.json("pull", FILE)["other_projects"],
    "import": lambda machine: machine.json("import", FILE)["other_projects"],
    "restore": lambda machine: machine.json("restore", FILE)["other_projects"],
    "Python": lambda machine: memory.pull(machine.workspace, FILE).other_projects,
    "MCP": lambda machine: TOOLS["pull"].call(Session(Settings(), machine.workspace), {"input_path": FILE})[
        "other_projects"
    ],
}


@pytest.mark.parametrize("pull", PULLS.values(), ids=PULLS)
def test_only_the_repository_s_project_arrives(laptop, pull):
    assert pull(laptop) == {"*": 1, "diary": 1}
    assert laptop.texts() == [OWN]
    laptop.run("fsck")


def test_a_named_project_is_remembered_but_every_project_is_not(laptop, desktop):
    assert "--project '*'" in laptop.run("pull", FILE).out
    laptop.run("pull", FILE, "--project", "diary")
    assert laptop.texts() == [DIARY, OWN]
    assert "--project '*'" in laptop.run("commit", "-o", FILE, "--scope", "all", code=2).err
    laptop.run("pull", FILE, "--project", "*")
    assert laptop.texts() == [PINNED, DIARY, OWN]
    for machine in (laptop, desktop):  # the desktop named them by writing them
        assert machine.json("pull", FILE)["other_projects"] == {"*": 1}


def test_the_file_s_own_view_does_not_choose_the_project(laptop, desktop):
    save(desktop, "--project", "diary", "--overwrite")
    assert laptop.json("pull", FILE)["other_projects"] == {"diary": 1}


def test_the_setting_takes_the_place_of_the_repository(laptop):
    laptop.run("pull", FILE, WAGGLE_PROJECT="diary")
    assert DIARY in laptop.texts()
    assert PINNED not in laptop.texts()


def test_a_file_outside_git_gives_all_unless_a_project_is_named(laptop):
    shutil.copy(FILE, "../copy.abhi")
    laptop.run("pull", "../copy.abhi", "--project", "diary")
    assert laptop.texts() == [DIARY]
    laptop.run("pull", "../copy.abhi")
    assert laptop.texts() == [PINNED, DIARY, OWN]
