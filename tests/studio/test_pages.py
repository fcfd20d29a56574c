"""Exported pages are exports."""

import json
import re
from pathlib import Path

import pytest
from machines import REFERENCE

from waggle_cli import config
from waggle_cli.mcp import tools  # noqa: F401  (registers them)
from waggle_cli.mcp.registry import TOOLS, Session

TOKEN = "ghp_" + "R8mK2vQx7LpN4wZt9YcB3dFh6JsA1eUg5XoT"


def data(path):
    return json.loads(re.search(r'id="memory">(.*?)</script>', Path(path).read_text(encoding="utf-8"))[1])


def texts(path):
    return sorted(node["content"] for node in data(path)["nodes"])


def test_a_page_holds_its_view_and_nothing_private_or_ignored(laptop):
    shared = laptop.add("For everyone.", "--project", "shop")
    for hidden in (
        laptop.add("Hush one.", "--project", "shop", "--private"),
        laptop.add("Hush two.", "--project", "shop", "--type", "note"),
        laptop.add("Hush three.", "--project", "hushed"),
    ):
        laptop.run("link", shared, "relates_to", hidden)
    Path(".abhiignore").write_text("*/note/\n")
    written = laptop.json("export-html", "-o", "shop.html", "--project", "shop")
    assert (written["total_nodes"], written["total_edges"], written["projects"]) == (1, 0, ["shop"])
    assert "hush" not in Path("shop.html").read_text(encoding="utf-8").lower()

    laptop.run("export-html", "-o", "shop.html")
    assert texts("shop.html") == ["For everyone."]
    laptop.run("export-html", "-o", "shop.html", "--scope", "all")
    assert texts("shop.html") == ["For everyone.", "Hush three."]


def test_a_secret_stops_a_page_unless_it_is_redacted_and_a_redaction_is_not_lost(laptop):
    laptop.add(f"The token is {TOKEN}")
    assert "secret" in laptop.run("export-html", "-o", "page.html", code=2).err
    assert not Path("page.html").exists()
    laptop.run("export-html", "-o", "page.html", "--redact", r"ghp_\w+")
    assert "--redact" in laptop.run("export-html", "-o", "page.html", "--force", code=2).err
    assert "--redact" in laptop.run("export-html", "-o", "page.html", "--force", "--redact", "other", code=2).err
    assert TOKEN not in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["index.html", "notes.txt"])
def test_a_page_never_replaces_a_file_of_another_kind(laptop, name):
    Path(name).write_text("<!doctype html>Mine.")
    assert "choose another path" in laptop.run("export-html", "-o", name, code=2).err
    assert Path(name).read_text() == "<!doctype html>Mine."


def test_several_projects_need_a_choice_inside_a_git_work_tree(laptop):
    for project in ("shop", "blog"):
        laptop.add("A fact.", "--project", project)
    Path(".git").mkdir()
    assert "--project" in laptop.run("export-html", "-o", "page.html", code=2).err


def test_turns_go_in_only_on_request(laptop):
    laptop.run("pull", REFERENCE / "plain.abhi")
    laptop.run("export-html", "-o", "page.html")
    assert data("page.html")["turns"] == []
    laptop.run("export-html", "-o", "page.html", "--transcripts")
    assert any(turn["nodes"] for turn in data("page.html")["turns"])


@pytest.mark.parametrize("name", ["export_graph_html", "window_graph_viz"])
def test_the_tools_take_the_references_arguments_and_give_its_keys(laptop, name):
    laptop.run("pull", REFERENCE / "backup.json")
    listed = json.loads((REFERENCE / "mcp-tools.json").read_text(encoding="utf-8"))
    (theirs,) = (tool for tool in listed["tools"] if tool["name"] == name)
    session = Session(config.load(db_path=str(laptop.db)), laptop.workspace)
    result = TOOLS[name].call(session, {"include_physics": False})
    assert TOOLS[name].schema["properties"].keys() >= theirs["arguments"].keys()
    assert result.keys() >= set(theirs["result_keys"])
    assert data(result["output_path"])["scene"]["edges"]
