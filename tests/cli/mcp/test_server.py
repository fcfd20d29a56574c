import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from machines import REFERENCE
from mcp import MCPError
from mcp_client import connected

from abhi import memory
from waggle_cli.mcp import tools as _tools  # noqa: F401 (importing the tools registers them)
from waggle_cli.mcp.registry import ALIASES, TOOLS

SURFACE = json.loads((REFERENCE / "mcp-tools.json").read_text(encoding="utf-8"))
EXPORTS = {"export_graph_html", "window_graph_viz", "export_markdown_vault", "import_markdown_vault"}
SLOW_NOISY_MODEL = """
import os, pathlib, time
import numpy

class SentenceTransformer:
    def __init__(self, *arguments, **options):
        print("loading")
        os.write(1, b"still loading\\n")
        while not pathlib.Path("may-load").exists():
            time.sleep(0.02)

    def encode(self, texts, **options):
        return numpy.ones((len(texts), 8))
"""


def test_every_name_and_argument_of_the_reference_is_taken():
    for tool in SURFACE["tools"]:
        if tool["name"] not in EXPORTS:
            arguments = tool.get("parameters") or tool.get("arguments") or {}
            assert set(arguments) <= set(TOOLS[tool["name"]].schema["properties"]), tool["name"]
    assert set(SURFACE["aliases"]) - {"export_context_bundle"} <= set(ALIASES)


def test_the_default_list_is_small_and_annotated_and_the_rest_is_opt_in(laptop):
    with connected(laptop) as assistant:
        tools = assistant.ask("list_tools").tools
        assert assistant.call("list_context_scopes")["projects"] == []
    listed = json.dumps({"tools": [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]})
    assert len(listed) < 10_000
    assert {"prime_context", "query_graph", "observe_conversation", "commit"} <= {tool.name for tool in tools}
    assert all(tool.annotations and tool.description for tool in tools)
    with connected(laptop, WAGGLE_TOOLS="ALL") as assistant:
        assert {tool.name for tool in assistant.ask("list_tools").tools} == set(TOOLS)


def test_a_conversation_uses_every_kind_of_tool(laptop):
    with connected(laptop) as assistant:
        call, scope = assistant.call, {"project": "shop", "session_id": "monday"}
        said = "Let's use PostgreSQL. MySQL replication has been painful."
        decision, reason = call("observe_conversation", user_message=said, assistant_response="OK.", **scope)[
            "stored_nodes"
        ]
        found = call("query_graph", query="PostgreSQL", project="shop", session_id="tuesday")
        assert [node["id"] for node in found["nodes"]] == [decision["id"], reason["id"]]
        assert found["replay_hits"][0]["transcript_text"] == said
        assert decision["id"] in [node["id"] for node in call("prime_context", project="shop")["nodes"]]
        assert "because: MySQL replication" in call("rlm_context", query="PostgreSQL")["context_pack"]
        assert call("debug_retrieval", query="PostgreSQL")["layers"]["nodes"][0]["signals"]["words"] > 0

        node = call("store_node", content='["looks like JSON"]', tags='["db","prod"]', node_type="Risk", **scope)
        assert (node["content"], node["tags"], node["node_type"]) == ('["looks like JSON"]', ["db", "prod"], "risk")
        assert len(call("query_graph", query="PostgreSQL MySQL", max_nodes="1")["replay_hits"]) == 1
        call("store_edge", source_id=node["id"], target_id=decision["id"], relationship="contradicts")
        assert len(call("get_related", node_id=reason["id"])["nodes"]) == 3
        assert len(call("get_path", source_id=reason["id"], target_id=node["id"])["edges"]) == 2
        assert call("get_tree", node_id=reason["id"])["root"]["children"][0]["node"]["id"] == decision["id"]
        assert call("get_node_history", node_id=decision["id"])["node"]["evidence_records"]
        assert call("aggregate_graph", tags="db")["nodes"][0]["id"] == node["id"]
        assert call("edge_quality_report", project="shop")["by_type"]["depends_on"]["count"] == 1
        assert call("timeline")["items"][0]["kind"] == "edge_contradicts"
        assert len(call("graph_diff", since="1h")["contradiction_edges"]) == 1
        assert call("get_topics")["clusters"][0]["node_count"] == 3
        assert call("dedup_candidates")["pairs"] == []

        (conflict,) = call("list_conflicts")["conflicts"]
        assert call("resolve_conflict", edge_id=conflict["id"], winner=decision["id"])["kept"] == [decision["id"]]
        assert call("update_node", node_id=node["id"], content="A risk")["content"] == "A risk"
        assert call("delete_node", node_id=node["id"])["deleted"] == [node["id"]]
        assert len(call("decompose_and_store", content="The shop is in Lyon. It opens at nine.")["nodes"]) == 3

        (window,) = call("list_context_windows", project="shop")["windows"]
        assert len(call("get_context_window", window_id=window["id"])["nodes"]) == 2
        assert call("close_context_window", window_id=window["id"])["window"]["status"] == "closed"

        call("export_abhi", output_path="a.abhi", project="shop")
        assert call("fsck", input_path="a.abhi")["valid"]
        assert call("show", input_path="a.abhi")["node_count"] == 2
        assert call("load_abhi_chunks", input_path="a.abhi")["node_count"] == 2
        assert call("grep", query_text="painful", input_path="a.abhi")["node_ids"] == [reason["id"]]
        assert (
            call("merge", left_input_path="a.abhi", right_input_path="a.abhi", output_path="b.abhi")["node_count"] == 2
        )
        assert call("diff", input_path_a="a.abhi", input_path_b="b.abhi")["nodes_added"] == []
        assert call("pull", input_path="b.abhi")["nodes_created"] == 0

        assert "2 nodes" in call("clear_project", project="shop", fails=True)["error"]
        assert call("clear_session", session_id="monday", confirm=True)["deleted_transcripts"] == 2
        assert call("clear_all", confirm=True)["deleted_nodes"] == 3
        assert call("get_stats")["total_nodes"] == 0


def test_resources_the_prompt_and_errors(laptop):
    laptop.add("We use PostgreSQL.", "--session-id", "monday")
    with connected(laptop, WAGGLE_RECURSIVE_CONTEXT_ENABLED="false", WAGGLE_STARTUP_MODE="fast") as assistant:
        uris = [str(resource.uri) for resource in assistant.ask("list_resources").resources]
        assert uris == [resource["uri"] for resource in SURFACE["resources"]]
        texts = [assistant.ask("read_resource", uri).contents[0].text for uri in uris]
        for text, expected in zip(texts, ("1 node", "PostgreSQL", "monday", "prime_context"), strict=True):
            assert expected in text
        (prompt,) = assistant.ask("list_prompts").prompts
        assert '"shop"' in assistant.ask("get_prompt", prompt.name, {"project": "shop"}).messages[0].content.text
        with pytest.raises(MCPError, match="no resource"):
            assistant.ask("read_resource", "graph://nothing")
        assert assistant.call("get_related", node_id="nothing", fails=True)["error_code"] == "not_found"
        assert "max_nodes" in assistant.call("query_graph", query="x", max_nodes=0, fails=True)["error"]
        assert "turned off" in assistant.call("build_context", query="x", fails=True)["error"]
        found = assistant.call("query_graph", query="postgresql")
        assert len(found["nodes"]) == 1
        assert found["note"].startswith("keyword search only")


def request(server, id, method, **params):
    server.stdin.write(json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).encode() + b"\n")
    server.stdin.flush()
    reply = json.loads(server.stdout.readline())
    assert not reply["result"].get("isError"), reply
    return reply["result"]


def start(machine):
    server = machine.spawn("serve", stdin=subprocess.PIPE)
    request(
        server, 0, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "", "version": ""}
    )
    server.stdin.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
    return server


def test_a_slow_noisy_model_delays_no_write_and_never_reaches_stdout(laptop, tmp_path):
    (tmp_path / "sentence_transformers.py").write_text(SLOW_NOISY_MODEL)  # `python -m` imports from this folder
    laptop.env["WAGGLE_MODEL"] = "slow"
    server = start(laptop)
    request(server, 1, "tools/call", name="store_node", arguments={"content": "We use PostgreSQL."})
    assert b"loading" in server.stderr.readline()
    request(server, 2, "tools/call", name="observe_conversation", arguments={"user_message": "I prefer tabs."})
    assert laptop.workspace.store.vectors.count() == 0
    (tmp_path / "may-load").touch()
    deadline = time.monotonic() + 30
    while laptop.workspace.store.vectors.count() < 2 and time.monotonic() < deadline:
        time.sleep(0.05)
    assert laptop.workspace.store.vectors.count() == 2
    assert server.communicate()[0] == b""
    assert server.returncode == 0


def test_eight_servers_lose_nothing_and_meet_no_lock(laptop):
    def work(number):
        server = start(laptop)
        for step in range(4):
            for tool, arguments in {
                "store_node": {"content": f"Server {number} stored fact {step}"},
                "observe_conversation": {"user_message": "Let's use PostgreSQL.", "session_id": "shared"},
                "query_graph": {"query": f"fact {step}"},
            }.items():
                request(server, 1, "tools/call", name=tool, arguments=arguments)
        return server.communicate()[1]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [b""] * 8
    counts = memory.stats(laptop.workspace)
    assert (counts.total_nodes, counts.total_transcripts) == (33, 32)
    assert laptop.workspace.store.listing.turn_before("", "shared", None).fields["turn_index"] == 31
    assert laptop.json("fsck")["valid"]
