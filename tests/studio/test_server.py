"""The server, as a browser or a stray program on this machine meets it."""

import json
import os
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from machines import REFERENCE

TOKEN = "ghp_" + "R8mK2vQx7LpN4wZt9YcB3dFh6JsA1eUg5XoT"


def test_only_its_own_page_with_the_token_gets_an_answer(laptop, start):
    studio, other = start(laptop), start(laptop)
    assert studio.token != other.token
    page = studio.request("GET", f"/?token={studio.token}")
    assert page.status == 200
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert "unsafe" not in page.headers["content-security-policy"]

    body = json.dumps({"arguments": {"fields": {"content": "Slipped in."}}})
    refusals = [
        (401, {"authorization": ""}),
        (401, {"authorization": f"Bearer {other.token}"}),
        (401, {"authorization": "Bearer é"}),
        (403, {"host": f"elsewhere.test:{studio.port}"}),
        (403, {"origin": "http://elsewhere.test"}),
        (403, {"origin": f"http://127.0.0.1:{other.port}"}),
        (403, {"origin": "null"}),
    ]
    for status, headers in refusals:
        assert studio.request("POST", "/api/add", body, **headers).status == status, headers
    assert [studio.request("GET", path).status for path in ("/", "/?ticket=", "/static/..%2Fguard.py")] == [
        401,
        401,
        404,
    ]
    assert laptop.texts() == []


@pytest.mark.skipif(os.name != "posix", reason="the stand-in browser is a shell command")
def test_the_browser_is_given_a_ticket_that_works_once_and_not_the_token(laptop, start, monkeypatch):
    monkeypatch.setenv("BROWSER", "echo %s")
    studio = start(laptop, "--open")
    opened = urlsplit(next(line for line in studio.process.stdout if line.startswith("http")).strip())
    assert studio.token not in opened.query
    first, second = (studio.request("GET", f"/?{opened.query}", authorization="") for _ in range(2))
    assert (first.headers["location"], second.status) == (f"/?token={studio.token}", 401)


def test_bad_requests_name_their_cause_and_change_nothing(laptop, start):
    studio = start(laptop)
    assert "empty" in studio.ask("add", status=400, fields={"content": " "})["message"]
    assert "content" in studio.ask("add", status=400, fields={"content": 3})["message"]
    assert studio.ask("node", status=404, id="nothing")["kind"] == "not_found"
    assert "old" in studio.ask("compare", status=400, old=str(REFERENCE / "plain.abhi"), new="")["message"]
    for body in (b"{", b"\xff", b'{"arguments":{"fields":' + b"[" * 100_000):
        assert studio.request("POST", "/api/add", body).status == 400
    junk = json.loads(studio.request("POST", "/upload?name=../../junk.abhi", b"not a memory").data)
    assert "/" not in junk["name"]
    assert "not a memory file" in studio.ask("pull", status=400, file=junk["key"])["message"]
    assert laptop.texts() == []


def test_each_kind_of_conflict_is_settled_only_as_it_was_seen(laptop, desktop, start):
    doomed, this, that = (laptop.add(text) for text in ("Cache for a minute.", "Use tabs.", "Use spaces."))
    laptop.run("commit", "-o", "base.abhi")
    desktop.run("pull", "base.abhi")
    desktop.run("rm", doomed)
    desktop.run("commit", "-o", "theirs.abhi")
    laptop.run("edit", doomed, "--content", "Cache for an hour.")
    laptop.run("pull", "theirs.abhi")
    laptop.run("link", this, "contradicts", that)
    studio = start(laptop)
    deletion, contradiction = studio.ask("conflicts")["disputes"]
    assert deletion["base"] == {"content": "Cache for a minute."}
    studio.ask("remove", id=doomed, version=deletion["read"][doomed])

    laptop.run("edit", that, "--content", "Use spaces, as the linter demands.")
    choice = {"id": contradiction["conflict"]["id"], "keep": this}
    assert studio.ask("resolve", status=409, read=contradiction["read"], **choice)["kind"] == "stale"
    studio.ask("resolve", read=studio.ask("conflicts")["disputes"][0]["read"], **choice)
    assert laptop.json("conflicts")["total"] == 0
    assert "Cache for an hour." not in laptop.texts()


def test_exports_keep_to_their_view_and_refuse_secrets(laptop, start):
    laptop.add("For everyone.", "--project", "shop")
    laptop.add("For me.", "--project", "shop", "--private")
    laptop.add(f"The token is {TOKEN}", "--project", "ops")
    studio = start(laptop)
    laptop.add(f"The other token is {TOKEN[:-2]}zz", "--project", "bank")
    (shown,) = studio.ask("export", status=400, format="abhi", cut={"project": "ops"})["secrets"]
    assert studio.ask("export_html", status=400, cut={})["kind"] == "secrets"
    Path("shop.abhi").write_bytes(studio.ask("export", format="abhi", cut={"project": "shop"}))
    assert laptop.texts("shop.abhi") == ["For everyone."]
    assert "passphrase" in studio.ask("export", status=400, format="abhi", cut={}, encrypt=True)["message"]
    allow = [shown["fingerprint"]]
    studio.ask("export", format="abhi", cut={"project": "ops", "allow": allow})
    (unseen,) = studio.ask("export", status=400, format="abhi", cut={"allow": allow})["secrets"]
    assert unseen["record_id"] != shown["record_id"]
    laptop.run("commit", "-o", "ops.abhi", "--project", "ops", code=2)  # allowing it once allowed nothing for later
    assert "file that Graph Studio downloaded at" in laptop.run("purge", shown["record_id"], "--yes").out


def test_an_encrypted_file_opens_read_only_and_leaves_nothing_on_disk(laptop, desktop, start, monkeypatch):
    desktop.add("Orders live in MySQL.")
    monkeypatch.setenv("WAGGLE_PASSPHRASE", "open sesame")
    desktop.run("commit", "-o", "theirs.abhi", "--encrypt")
    before = sorted(Path().rglob("*"))
    studio = start(laptop, "theirs.abhi")
    assert [node["label"] for node in studio.ask("scene", look={})["nodes"]] == ["Orders live in MySQL."]
    assert studio.ask("recall", query="orders")["nodes"][0]["signals"]
    assert "read-only" in studio.ask("add", status=400, fields={"content": "More."})["message"]
    assert sorted(Path().rglob("*")) == before


def test_it_refuses_a_busy_port_a_missing_file_and_any_address_but_loopback(laptop):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "--port" in laptop.run("edit-graph", "--no-open", "--port", busy.getsockname()[1], code=2).err
    assert "gone.abhi" in laptop.run("edit-graph", "--no-open", "--port", 0, "gone.abhi", code=2).err
    assert "this machine only" in laptop.run("edit-graph", "--no-open", "--host", "0.0.0.0", code=2).err
