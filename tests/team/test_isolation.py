"""Every registered tool, resource and route, called with a key that must not reach some records."""

import json

import msgspec
import pytest
import zstandard

from abhi import memory
from abhi.history import commits
from abhi.model import edits, line
from abhi.model.kinds import KINDS
from abhi.model.record import new_stamp
from abhi.remote import wire
from abhi.snapshot import chunk as chunks
from abhi.team import registry
from abhi.team.grants import ForbiddenError, Grant
from abhi.team.restricted_store import as_granted
from waggle_cli.http import allowlist, app
from waggle_cli.mcp import resources, tools  # noqa: F401 (registers the tools)
from waggle_cli.mcp.registry import ALIASES, TOOLS

HIDDEN = "zanzibar"  # in every text, tag and name of the other side, and in no argument but those that name it
ROUTES = [route.path for route in app.keyed_routes(None, None)]


def fill(workspace, project, word):
    """A bit of everything, and the ids of two nodes, an open conflict and a window."""
    scope = {"project": project, "session_id": f"talk-{word}", "agent_id": f"agent-{word}"}
    one, two = (memory.add(workspace, f"Orders use {word} number {n}", tags=[word], **scope) for n in (1, 2))
    conflict = memory.link(workspace, one.id, "contradicts", two.id)
    memory.observe(workspace, f"We decided to use {word} for orders.", "Noted.", **scope)
    memory.remember(workspace, f"Always keep orders in {word}", pinned=True, **scope)
    memory.commit(workspace, f"About {word}")
    return {"one": one.id, "two": two.id, "edge": conflict.id, "window": one.context_window_id} | scope


def arguments_for(tool, ids, path, *, scoped):
    known = {
        **dict.fromkeys(("node_id", "source_id", "canonical_id", "winner"), ids["one"]),
        **dict.fromkeys(("query", "query_text", "content", "user_message"), "We decided that orders use a queue."),
        "target_id": ids["two"],
        "node_ids": [ids["two"]],
        "edge_id": ids["edge"],
        "window_id": ids["window"],
        "relationship": "updates",
        "confirm": True,
        "include_resolved": True,
        "include_invalidated": True,
    }
    if scoped:
        known |= {name: ids[name] for name in ("project", "session_id", "agent_id")}
        known |= {name: str(path) for name in tool.schema["properties"] if name.endswith(("path", "path_a", "path_b"))}
    required = {name: ids.get(name, str(path)) for name in tool.schema.get("required", ())}
    return required | {name: known[name] for name in tool.schema["properties"] if name in known}


def walk(caller, targets, path):
    """All that the key is told. An answer may repeat its own arguments, so those are taken out."""
    told = [json.dumps(caller.ask("resources/read", uri=uri)["result"]) for uri in resources.RESOURCES]
    told.append(fetched(caller))
    named = TOOLS | {alias: TOOLS[name] for alias, (name, _) in ALIASES.items()}
    for name, tool in sorted(named.items(), key=lambda item: (item[1].effect != "reads", "clear" in item[0])):
        tries = [arguments_for(tool, ids, path, scoped=scoped) for ids in targets for scoped in (False, True)]
        for arguments in {repr(one): one for one in tries}.values():
            answer = caller.attempt(name, **arguments)
            assert answer.get("error_code") != "internal", (name, answer)
            text = json.dumps(answer)
            for given in sorted(map(str, arguments.values()), key=len, reverse=True):
                text = text.replace(given, "")
            told.append(f"{name}: {text}")
    return told


def fetched(caller):
    body = msgspec.msgpack.encode(wire.Fetch([], vectors=True))
    page = wire.decode(caller.server.request("POST", wire.FETCH, body, caller.secret).data, wire.FetchPage)
    return b"".join(zstandard.decompress(payload.frame) for payload in page.parcels.values()).decode()


def lines_with(workspace, needles):
    snapshot = commits.working(workspace.store)
    return {kind: list(snapshot.lines_with(kind, [needle.encode() for needle in needles])) for kind in KINDS}


def push_edits(caller, held):
    """Push the records as new versions that claim to be in the project `shop`."""

    def moved(kind, old):
        fields = line.parts(old).fields | {"project": "shop", "content": "taken"}
        return line.encode(edits.rewrite(kind, line.decode(old), fields, new_stamp("caller")))

    push = wire.Push({kind: chunks.join([moved(kind, old) for old in held[kind]]) for kind in KINDS}, {})
    return caller.server.request("POST", wire.PUSH, msgspec.msgpack.encode(push), caller.secret)


@pytest.fixture
def secret_file(laptop, tmp_path):
    laptop.add(f"The file says {HIDDEN} about orders")
    laptop.run("commit", "-o", tmp_path / "on-server.abhi")
    return tmp_path / "on-server.abhi"


def test_a_key_reaches_no_other_tenant_and_no_file(server, tenant, secret_file):
    caller, held = server.key(tenant), secret_file.read_bytes()
    with server.workspace(f"{tenant}-other") as other, server.workspace(tenant) as own:
        theirs, ours = fill(other, "shop", HIDDEN), fill(own, "shop", "redis")
        before, files = memory.fsck(other).content_hash, set(secret_file.parent.rglob("*"))
        told = walk(caller, [theirs | {"session_id": "talk", "agent_id": "agent"}, ours], secret_file)
        assert [text for text in told if HIDDEN in text or str(server.folder) in text] == []
        assert any("redis" in text for text in told)
        assert push_edits(caller, lines_with(other, [HIDDEN])).status == 200
        assert memory.fsck(other).content_hash == before
    assert (secret_file.read_bytes(), set(secret_file.parent.rglob("*"))) == (held, files)
    assert not (server.folder / "exports").exists()
    logged = server.log.read_text().replace("review_queue", "")  # the name of a tool
    assert "redis" not in logged and "queue" not in logged


def test_a_limited_key_reaches_no_other_project(server, tenant, secret_file):
    caller = server.key(tenant, projects=["shop", "blog"])
    with server.workspace(tenant) as workspace:
        theirs, ours = fill(workspace, f"{HIDDEN}-works", HIDDEN), fill(workspace, "shop", "redis")
        loose = memory.add(workspace, f"Orders without a project use {HIDDEN}")
        crossing = [
            memory.link(workspace, theirs["one"], relationship, ours["one"]).id
            for relationship in ("updates", "contradicts", "depends_on", "similar_to")
        ]
        needles = [HIDDEN, theirs["one"], theirs["two"], loose.id, *crossing]
        before = lines_with(workspace, needles)

        stats = caller.call("get_stats")
        assert (stats["total_nodes"], stats["total_edges"], stats["open_conflicts"]) == (4, 1, 1)
        assert (stats["total_repos"], stats["total_context_windows"], stats["total_transcripts"]) == (1, 1, 2)
        assert push_edits(caller, before).status == 200
        told = walk(caller, [theirs | {"session_id": "talk", "agent_id": "agent"}, ours], secret_file)
        assert [text for text in told if any(needle in text for needle in needles)] == []
        caller.attempt("clear_session", session_id=theirs["session_id"], confirm=True)
        assert lines_with(workspace, needles) == before
        assert memory.fsck(workspace).valid


def test_every_tool_that_is_open_to_a_limited_key_works_with_one(server, tenant):
    caller = server.key(tenant, projects=["shop"], admin=True)
    with server.workspace(tenant) as workspace:
        for number, name in enumerate(sorted(allowlist.FOR_ANY_KEY, key=lambda name: TOOLS[name].effect == "changes")):
            if number == 0 or TOOLS[name].effect == "changes":
                ours = fill(workspace, "shop", f"word{number}")
            caller.call(
                name,
                **arguments_for(TOOLS[name], ours, "", scoped=name != "timeline")
                | ({"query": ""} if name == "timeline" else {}),
            )


def test_a_read_only_key_changes_nothing(server, tenant, secret_file):
    caller = server.key(tenant, read_only=True)
    with server.workspace(tenant) as workspace:
        ours = fill(workspace, "shop", "redis")
        before = memory.fsck(workspace).content_hash
        assert any("redis" in text for text in walk(caller, [ours], secret_file))
        assert push_edits(caller, lines_with(workspace, ["redis"])).status == 403
        assert memory.fsck(workspace).content_hash == before
    assert all(tool["annotations"]["readOnlyHint"] for tool in caller.ask("tools/list")["result"]["tools"])


def test_without_a_live_key_every_route_gives_401(server, tenant):
    revoked, expired = server.key(tenant), server.key(tenant, expires_in_days=1e-9)
    revoked.call("get_stats")
    with server.registry() as db:
        registry.revoke_key(db, revoked.id, by="test")
    for secret in ("", "waggle_0123", "nonsense", revoked.secret, expired.secret):
        for path in [*ROUTES, "/", "/no-such-path"]:
            assert {server.request(method, path, key=secret).status for method in ("GET", "POST")} == {401}


def test_a_tool_or_a_query_that_nobody_opened_is_closed(server, tenant, laptop):
    caller = server.key(tenant)
    for name in TOOLS.keys() - allowlist.FOR_ANY_KEY - allowlist.FOR_A_WHOLE_TENANT:
        assert caller.attempt(name)["error_code"] == "forbidden"
    assert set(ROUTES) == {"/mcp", "/metrics", wire.HELLO, wire.FETCH, wire.PUSH}  # a new one needs a test here
    store = as_granted(laptop.workspace.store, Grant(tenant="t", actor="a", author="a", projects=("shop",)))
    for reach in (
        lambda: store.objects,
        store.graph.pending,
        store.journal.old_lines,
    ):
        with pytest.raises(ForbiddenError):
            reach()
    assert not hasattr(store, "db")


def test_private_memories_are_neither_taken_nor_served(server, tenant):
    caller = server.key(tenant)
    assert "no private" in caller.attempt("store_node", content="mine", private=True)["error"]
    if not server.db_url:  # PostgreSQL refuses them from its operator too
        with server.workspace(tenant) as workspace:
            memory.add(workspace, HIDDEN, private=True)
        assert "not served" in caller.attempt("query_graph", query=HIDDEN)["error"]
