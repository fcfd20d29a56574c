"""The bodies of requests to the team server. A key that is limited to one project must not reach the other."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache

import msgspec

from abhi import memory
from abhi.errors import WaggleError
from abhi.remote import wire
from abhi.snapshot import chunk as chunks
from abhi.team import sync
from abhi.team.grants import Grant
from abhi.team.service import Service
from abhi.verbs.recall.context_windows import list_windows
from abhi.workspace.reindex import catch_up
from fuzz import example
from fuzz.mutation import mutated, one_of
from waggle_cli.config import Settings
from waggle_cli.http import allowlist
from waggle_cli.mcp import dispatch, tools  # noqa: F401 (importing the tools registers them)
from waggle_cli.mcp.registry import TOOLS, Session

_HIDDEN = "Zanzibar"
_PLAIN = {"string": "", "integer": 2, "number": 0.5, "boolean": True, "array": [], "object": {}}


@cache
def _tenant():
    """A database, arguments that name things in its open project, and the line of the other project's node."""
    with example.scratch(example.database()) as workspace:
        ids = [record.id for record in memory.list_records(workspace) if record.kind == "nodes"][:2]
        hidden = memory.add(workspace, f"The cache is in {_HIDDEN}.", project="other").id
        memory.link(workspace, ids[0], "relates_to", hidden)
        catch_up(workspace)
        line = workspace.store.graph.lines("nodes", [hidden])
        named = {
            **dict.fromkeys(("node_id", "source_id", "canonical_id"), ids[0]),
            **dict.fromkeys(("query", "query_text", "content", "user_message"), "We decided to use the cache."),
            "target_id": ids[1],
            "node_ids": ids[1:],
            "edge_id": memory.list_conflicts(workspace)[0].id,
            "window_id": list_windows(workspace)[0].id,
            "project": example.PROJECT,
            "session_id": "la-design",
            "relationship": "updates",
            "private": False,
        }
        return example.closed(workspace), named, line


@contextmanager
def _served(projects: tuple[str, ...]) -> Iterator[tuple[Service, Grant]]:
    database, _, hidden = _tenant()
    with example.scratch(database) as workspace, closing(Service(workspace)) as service:
        with suppress(WaggleError):
            yield service, Grant(tenant=workspace.tenant, actor="key", author="ada", writes=True, projects=projects)
        assert not projects or workspace.store.graph.lines("nodes", hidden) == hidden


def sync_requests(data: bytes) -> None:
    projects, data = one_of(((), (example.PROJECT,)), data)
    in_lines, data = one_of((True, True, False), data)
    lines = {kind: chunks.join(run) for kind, run in example.odd_lines(data if in_lines else b"").items()}
    both = {"lines": lines, "dropped": {"nodes": [*_tenant()[2]]}, "held": ["0" * 64], "vectors": True}
    body = msgspec.msgpack.encode(both | {"dropped": {}} if in_lines else mutated(both, data))
    with _served(projects) as (service, grant), service.tenant(grant.tenant) as workspace:
        with suppress(WaggleError):
            sync.push(workspace.store, grant, wire.decode(body, wire.Push))
        sync.fetch(workspace.store, grant, wire.decode(body, wire.Fetch))


def tool_calls(data: bytes) -> None:
    """Each tool that is open over HTTP, starting from arguments that fit its schema."""
    projects, data = one_of(((), (example.PROJECT,)), data)
    name, data = one_of(sorted(allowlist.FOR_ANY_KEY | allowlist.FOR_A_WHOLE_TENANT), data)
    tool, (_, named, hidden) = TOOLS[name], _tenant()
    fitting = {key: _fitting(key, schema, named) for key, schema in tool.schema["properties"].items()}
    odd = mutated([fitting, *hidden, "other"], data)
    arguments = odd[0] if isinstance(odd, list) and odd and isinstance(odd[0], dict) else fitting
    with _served(projects) as (service, grant), service.granted(grant) as workspace:
        allowlist.check(tool, grant)
        payload = tool.call(Session(Settings(project=example.PROJECT), workspace), arguments)
        answer = dispatch.tool_result(payload, is_error=False).model_dump_json()
        assert not projects or _HIDDEN not in answer or _HIDDEN.encode() in data


def _fitting(key: str, schema: dict, named: dict):
    if key in named:
        return named[key]
    return schema.get("default") or schema.get("enum", [_PLAIN[schema.get("type", "string")]])[0]
