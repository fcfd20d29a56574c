"""The server's door: names, limits, tokens, and what it tells its operator."""

import json
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import anyio
import httpx2
import jwt
import postgres
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from team_server import Caller, Server

from abhi.remote import wire

PUBLIC = "https://memory.example"
SIGNING_KEY = ec.generate_private_key(ec.SECP256R1())


class _Issuer(BaseHTTPRequestHandler):
    def do_GET(self):
        key = jwt.algorithms.ECAlgorithm.to_jwk(SIGNING_KEY.public_key(), as_dict=True) | {"kid": "one"}
        pages = {"/keys": {"keys": [key]}, "/.well-known/openid-configuration": {"jwks_uri": f"{self.server.url}/keys"}}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(pages[self.path]).encode())


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    with HTTPServer(("127.0.0.1", 0), _Issuer) as issuer:
        issuer.url = f"http://127.0.0.1:{issuer.server_port}"
        threading.Thread(target=issuer.serve_forever, daemon=True).start()
        settings = {"OIDC_ISSUER": issuer.url, "PUBLIC_URL": PUBLIC, "MAX_PAYLOAD_BYTES": "5000"}
        settings |= {"RATE_LIMIT_RPM": "8", "WRITE_RATE_LIMIT_RPM": "2"}
        env = {f"WAGGLE_{name}": value for name, value in settings.items()}
        with closing(Server(tmp_path_factory.mktemp("strict"), **env)) as running:
            yield running
        issuer.shutdown()


def bearer(server, tenant, key=SIGNING_KEY, algorithm="ES256", **changed):
    claims = {"iss": server.env["WAGGLE_OIDC_ISSUER"], "aud": f"{PUBLIC}/mcp", "exp": time.time() + 60, "sub": "ada"}
    claims |= {"waggle_tenant": tenant, "scope": "graph:read graph:write"} | changed
    claims = {name: value for name, value in claims.items() if value is not None}
    return Caller(server, jwt.encode(claims, key, algorithm, {"kid": "one"}))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_sdks_client_stores_and_finds(strict, tenant, mode):
    async def talk():
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {strict.key(tenant).secret}"}, trust_env=False
            ) as http,
            Client(streamable_http_client(f"{strict.url}/mcp", http_client=http), mode=mode) as client,
        ):
            await client.call_tool("store_node", {"content": "We deploy on Tuesdays"})
            return await client.call_tool("query_graph", {"query": "deploy"})

    (node,) = anyio.run(talk).structured_content["nodes"]
    assert (node["content"], node["project"]) == ("We deploy on Tuesdays", "")


def test_it_listens_on_loopback_and_answers_only_to_its_names(strict):
    assert strict.url.startswith("http://127.0.0.1:")
    for path in ("/health/live", "/health/ready"):
        assert strict.request("GET", path).status == 200
        assert strict.request("GET", path, Host="memory.example", Origin=PUBLIC).status == 200
    for path in ("/health/live", "/mcp"):
        assert strict.request("GET", path, Host="other.example").status == 421
        assert strict.request("GET", path, Origin="https://other.example").status == 403


def test_a_browser_at_an_allowed_origin_passes_its_preflight_and_may_read_answers(strict):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,content-type"}
    preflight = strict.request("OPTIONS", "/mcp", Origin=PUBLIC, **asking)
    assert (preflight.status, preflight.getheader("Access-Control-Allow-Origin")) == (200, PUBLIC)
    assert "authorization" in preflight.getheader("Access-Control-Allow-Headers")
    keyless = strict.request("POST", "/mcp", Origin=PUBLIC)
    assert (keyless.status, keyless.getheader("Access-Control-Allow-Origin")) == (401, PUBLIC)
    foreign = strict.request("OPTIONS", "/mcp", Origin="https://other.example", **asking)
    assert (foreign.status, foreign.getheader("Access-Control-Allow-Origin")) == (403, None)


def test_the_list_of_resource_templates_is_empty(strict, tenant):
    assert strict.key(tenant).ask("resources/templates/list")["result"]["resourceTemplates"] == []


def test_limits_hold_for_each_key(strict, tenant):
    caller = strict.key(tenant)
    assert caller.post("tools/call", name="store_node", arguments={"content": "x" * 5000}).status == 413
    codes = [caller.attempt("store_node", content=f"Fact {number}").get("error_code") for number in range(3)]
    assert codes == [None, None, "rate_limited"]
    last = [caller.post("tools/list") for _ in range(8)][-1]
    assert last.status == 429 and int(last.getheader("Retry-After")) > 0
    assert strict.key(tenant).call("get_stats")["total_nodes"] == 2


def test_a_sync_message_has_a_limit_both_ways(strict, tenant, laptop, monkeypatch):
    key = strict.key(tenant).secret
    assert strict.request("POST", wire.PUSH, None, key, **{"Content-Length": str(wire.REQUEST_BYTES + 1)}).status == 413
    monkeypatch.setattr(wire, "RESPONSE_BYTES", 10)
    assert "more than 10 bytes" in laptop.run("clone", strict.url, code=2, WAGGLE_API_KEY=key).err


def test_an_issuers_token_is_held_to_its_claims(strict, tenant):
    strict.key(tenant).call("store_node", content="Salaries are paid monthly", project="payroll")
    assert bearer(strict, tenant).call("get_stats")["total_nodes"] == 1
    assert bearer(strict, tenant, waggle_projects=["shop"]).call("get_stats")["total_nodes"] == 0
    assert bearer(strict, tenant, scope="graph:read").attempt("store_node", content="x")["error_code"] == "forbidden"
    wrong = [
        *({name: None} for name in ("exp", "aud", "scope", "sub", "waggle_tenant")),
        *({name: "other"} for name in ("iss", "aud", "waggle_tenant", "waggle_projects")),
        {"exp": time.time() - 60},
        {"waggle_projects": []},
        {"key": ec.generate_private_key(ec.SECP256R1())},
        {"key": None, "algorithm": "none"},
    ]
    assert {bearer(strict, tenant, **changed).post("tools/list").status for changed in wrong} == {401}


def test_a_client_without_a_token_learns_where_to_get_one(strict):
    path = "/.well-known/oauth-protected-resource/mcp"
    assert PUBLIC + path in strict.request("POST", "/mcp").getheader("WWW-Authenticate")
    assert json.loads(strict.request("GET", path).data)["authorization_servers"] == [strict.env["WAGGLE_OIDC_ISSUER"]]


def test_calls_are_counted_and_audited_without_their_text(server, tenant, laptop):
    caller = server.key(tenant, name="Ada")
    caller.call("store_node", content="The word is zanzibar")
    caller.attempt("zanzibar")
    caller.attempt("commit", output_path="zanzibar")
    caller.post("tools/call", name=["zanzibar"])
    events = laptop.json("list-audit-events", "--tenant-id", tenant, "--actor-id", caller.id, **server.env)["events"]
    outcomes = [(event["resource_id"], event["status"]) for event in events]
    assert outcomes == [("commit", "forbidden"), ("unknown", "not_found"), ("store_node", "ok")]
    metrics, log = server.request("GET", "/metrics", key=caller.secret).data.decode(), server.log.read_text()
    assert 'waggle_calls_total{name="store_node",status="ok"}' in metrics
    assert all(json.loads(line)["event"] for line in log.splitlines())
    assert not any(word in metrics + log for word in ("zanzibar", caller.secret, postgres.PASSWORD))
