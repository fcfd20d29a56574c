import json
import re
import shutil
from pathlib import Path

import pytest

from abhi import memory
from abhi.model.kinds import TURNS
from abhi.recall.index import Scope

REPOSITORY = Path(__file__).parents[2]
# For each client: what its user says, a question that only this turn answers, and what its model stores.
DECISIONS = {
    "claude-code": (
        "The walrus fixture lives in tests/zoo.",
        "Where does the walrus fixture live?",
        "Orders are kept in PostgreSQL.",
    ),
    "codex": (
        "The staging bucket is named plum-7.",
        "What is the staging bucket named?",
        "Background jobs run on arq.",
    ),
    "gemini": ("The invoice font is Garamond.", "Which is the invoice font?", "Errors are reported to Sentry."),
    "copilot": (
        "The nightly export starts at 03:40.",
        "When does the nightly export start?",
        "Cards are charged through Adyen.",
    ),
    "opencode": (
        "The loyalty discount is 12 percent.",
        "How much is the loyalty discount?",
        "The storefront is written in Svelte.",
    ),
}
BRIEF = "Refunds need a second approver."


def tool(client, name, **given):
    """The steps that call one of Waggle's tools. Claude Code must first be asked for it."""
    if client != "claude-code":
        return [{"tool": name, "input": given}]
    search = {"tool": "ToolSearch", "input": {"query": f"select:mcp__waggle__{name}", "max_results": 1}}
    return [search, {"tool": f"mcp__waggle__{name}", "input": given}]


def turns(computer):
    with memory.Workspace(computer.home / ".waggle" / "memory.db") as workspace:
        stored = workspace.store.graph.visible(TURNS, workspace.store.listing.turn_ids(Scope())).values()
        return [turn.row() for turn in sorted(stored, key=lambda turn: turn.created)]


def set_up(computer, *options):
    printed = computer.run("waggle", "setup", "--yes", *options)
    assert "FAIL" not in printed
    return printed


def assert_all_reach(computer, client, source, then=()):
    """Hooks give every stored decision, and the turn from `source` that answers the prompt. A tool finds it too."""
    said, question, _ = DECISIONS[source]
    first, *_, last = computer.recall(client, question, *tool(client, "query_graph", query=question), *then)
    assert f"Noted: {said}" in first, f"the turn from {source} did not reach {client}"
    assert [stored for *_, stored in DECISIONS.values() if stored not in first] == []
    assert "keeps its memory in Waggle" in first, f"the rules did not reach {client}"
    assert last.count(said) > first.count(said), f"{client} did not run query_graph"


@pytest.fixture(autouse=True)
def model(programs, monkeypatch):
    """The real embedding model, fetched outside the namespace."""
    monkeypatch.delenv("WAGGLE_MODEL")
    with memory.Workspace("fetch.db") as workspace:
        assert workspace.model.wait()


def test_a_decision_made_in_each_client_reaches_each_other_and_a_second_machine(computer, tmp_path):
    laptop, desktop = computer("laptop"), computer("desktop")
    (laptop.project / "CLAUDE.md").write_text("Use tabs.\n")  # so Claude Code does not read AGENTS.md
    printed = set_up(laptop)
    assert "/hooks" in printed and "trust each project's folder" in printed and "waggle(store_node)" in printed
    laptop.trust()
    laptop.run("waggle", "remote", "init", tmp_path / "stick", "--no-encrypt")
    set_up(desktop, "--no-run-doctor")
    desktop.trust()
    desktop.run("waggle", "clone", tmp_path / "stick")

    for client, (said, _, stored) in DECISIONS.items():
        steps = tool(client, "store_node", content=stored, node_type="decision")
        laptop.converse(client, said, *steps, {"text": f"Noted: {said}"})
    assert [(turn["agent_id"], turn["project"], turn["transcript_text"].strip('"')) for turn in turns(laptop)] == [
        (client, "shop", text) for client, (said, *_) in DECISIONS.items() for text in (said, f"Noted: {said}")
    ]
    assert {turn["metadata"].get("origin") for turn in turns(laptop) if turn["role"] == "user"} == {"headless"}

    clients = list(DECISIONS)
    with memory.Workspace(laptop.home / ".waggle" / "memory.db") as workspace:
        node_id = memory.add(workspace, BRIEF, project="shop").id
    for place, client in enumerate(clients):
        # opencode lets every tool run unless its user says otherwise. The others must refuse this one.
        deletion = tool(client, "delete_node", node_id=node_id) if client != "opencode" else ()
        assert_all_reach(laptop, client, source=clients[place - 2], then=deletion)
    assert BRIEF in laptop.run("waggle", "show", node_id)
    assert not [turn for turn in turns(laptop) if "waggle-memory" in turn["transcript_text"]]
    doctor = json.loads(laptop.run("waggle", "doctor", "--json", check=False))
    found = {finding["check"]: finding["message"] for finding in doctor["findings"]}
    for title in ("Claude Code", "Codex", "Gemini CLI", "Copilot CLI", "opencode"):
        assert "last recalled 2" in found[title] and "last stored 2" in found[title]
        assert found[f"{title} hooks"].startswith("connected")

    desktop.converse("codex", "Hello")  # it pulls by itself, though on a busy machine too late for its own brief
    assert_all_reach(desktop, "claude-code", source="codex")
    assert_all_reach(desktop, "codex", source="gemini")
    assert laptop.failures() == desktop.failures() == []


def test_claude_code_briefs_sub_agents_once_and_keeps_an_interrupted_turn(computer):
    laptop = computer("laptop")
    set_up(laptop, "--clients", "claude-code", "--no-run-doctor")
    laptop.run("waggle", "add", BRIEF, "--pin")
    task = {
        "description": "audit",
        "prompt": "Count the files.",
        "subagent_type": "general-purpose",
        "run_in_background": False,
    }
    _, of_sub_agent, _ = laptop.recall("claude-code", "Hello", {"tool": "Agent", "input": task}, {"text": "Two."})
    assert "Count the files." in of_sub_agent and BRIEF in of_sub_agent

    laptop.run("waggle", "add", "Releases are cut on Mondays.", "--pin")  # Claude Code itself drops an equal brief
    (resumed,) = laptop.converse("claude-code", "Go on", options=["--continue"])
    assert resumed.count(BRIEF) == 1

    steps = [{"text": "I will look first.", "tool": "Bash", "input": {"command": "ls"}}, {"interrupt": True}]
    laptop.converse("claude-code", "Rename the walrus.", *steps, check=False)
    assert [turn["transcript_text"] for turn in turns(laptop)][-2:] == ["Rename the walrus.", "I will look first."]
    assert laptop.failures() == []


def test_the_plugins_install_from_a_clone_and_work_alone_or_beside_setup(computer):
    laptop = computer("laptop")
    clone = laptop.home / "waggle"
    for folder in ("plugins", ".claude-plugin"):
        shutil.copytree(REPOSITORY / folder, clone / folder)
    for command in (
        ["claude", "plugin", "marketplace", "add", clone],
        ["claude", "plugin", "install", "waggle@waggle"],
        ["codex", "plugin", "marketplace", "add", clone],
        ["codex", "plugin", "add", "waggle@waggle"],
    ):
        laptop.run(*command)
    laptop.trust()
    laptop.run("gemini", "extensions", "install", clone / "plugins" / "gemini", "--consent")
    laptop.run("waggle", "add", BRIEF, "--pin")
    for client in ("claude-code", "codex", "gemini"):
        (request,) = laptop.recall(client, f"Hello from {client}")
        assert request.count(BRIEF) == 1 and re.search(r"waggle:memory|waggle-memory/SKILL", request)
        assert (client, f"Hello from {client}") in [
            (turn["agent_id"], turn["transcript_text"]) for turn in turns(laptop)
        ]

    assert "waggle" in laptop.run("codex", "mcp", "list")
    search = {
        "tool": "ToolSearch",
        "input": {"query": "select:mcp__plugin_waggle_waggle__query_graph", "max_results": 1},
    }
    first, second = laptop.converse("claude-code", "/waggle:recall refunds", search)
    assert "Answer the question that the user gave" in first and "only_session" in second  # from the tool's schema

    set_up(laptop, "--clients", "codex", "--no-run-doctor")
    laptop.trust()
    (request,) = laptop.recall("codex", "Hello again")
    assert request.count(BRIEF) == 1
    assert laptop.failures() == []
