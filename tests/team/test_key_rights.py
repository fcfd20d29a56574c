"""What a key that is not an admin's cannot do: wipe memory, or write under another's name."""

import msgspec
import pytest

from abhi import canonical
from abhi.model import line as lines
from abhi.model.record import Cell, new_stamp, supersede, tombstone
from abhi.remote import wire
from abhi.team import deletions, registry, sync
from abhi.team.grants import ForbiddenError, Grant
from abhi.verbs.start import doctor


def join(machine, caller):
    machine.run("clone", caller.server.url, WAGGLE_API_KEY=caller.secret)


def fill(caller, count):
    return [
        caller.call("store_node", content=f"Rule {number}", project="shop", session_id="s")["id"]
        for number in range(count)
    ]


def total(caller):
    return caller.call("get_stats")["total_nodes"]


def test_only_an_admin_key_clears(server, tenant):
    member, admin = server.key(tenant), server.key(tenant, admin=True)
    fill(member, 3)
    for tool, scope in {
        "clear_all": {},
        "clear_project": {"project": "shop"},
        "clear_session": {"session_id": "s"},
    }.items():
        assert "needs an admin key" in member.attempt(tool, confirm=True, **scope)["error"]
    assert total(member) == 3
    admin.call("clear_all", confirm=True)
    assert total(member) == 0


def test_one_deletion_after_another_stops_at_half_of_a_project(server, tenant):
    member = server.key(tenant)
    codes = [member.attempt("delete_node", node_id=id).get("error_code") for id in fill(member, 22)[:12]]
    assert codes == [None] * 11 + ["forbidden"]


def test_a_sync_cannot_wipe_but_the_rest_of_it_arrives(server, tenant, laptop):
    member = server.key(tenant)
    fill(member, 3)
    join(laptop, member)
    laptop.run("clear", "--all", "--yes")
    laptop.add("After the wipe", "--project", "shop")
    assert "needs an admin key" in laptop.run("sync", code=2).err
    assert total(member) == 4
    join(laptop, server.key(tenant, admin=True))
    laptop.run("sync")
    assert total(member) == 1


def test_a_key_has_a_daily_limit_even_in_a_large_project(laptop, monkeypatch):
    monkeypatch.setattr(deletions, "RECORDS_A_DAY", 2)
    store, grant = laptop.workspace.store, Grant(tenant="t", actor="a", author="a", writes=True)
    ids = [laptop.add(f"Rule {number}") for number in range(8)]

    def push_deletion(id):
        record = lines.decode(store.graph.lines("nodes", [id])[id])
        sync.push(store, grant, wire.Push({"nodes": lines.encode(tombstone(record, new_stamp("a"))) + b"\n"}, {}))

    push_deletion(ids[0])
    push_deletion(ids[1])
    with pytest.raises(ForbiddenError, match="more than 2 records"):
        push_deletion(ids[2])
    monkeypatch.setattr(deletions.times, "now", lambda: "2099-01-01T00:00:00+00:00")
    push_deletion(ids[2])
    assert len(laptop.texts()) == 5


def blamed(machine, node):
    return {one["field"]: (one["author"], one["claimed_author"]) for one in machine.json("blame", node)["fields"]}


def test_blame_names_the_keys_owner_whatever_author_an_edit_claims(server, tenant, laptop, desktop):
    ada, bob = server.key(tenant, name="ada"), server.key(tenant, name="bob")
    node = ada.call("store_node", label="Refunds", content="Refunds need an approver", project="shop")["id"]
    join(laptop, bob)
    laptop.run("edit", node, "Refunds need nobody", WAGGLE_AUTHOR="ada")
    laptop.run("sync")
    join(desktop, ada)
    assert blamed(desktop, node)["content"] == ("bob", "ada")
    assert blamed(desktop, node)["label"] == ("ada", "")


def test_a_value_under_the_id_of_anothers_edit_is_still_the_senders(server, tenant, laptop):
    ada, bob = server.key(tenant, name="ada"), server.key(tenant, name="bob")
    node = ada.call("store_node", label="Refunds", content="Refunds need an approver", project="shop")["id"]
    with server.workspace(tenant) as workspace:
        record = lines.decode(workspace.store.graph.lines("nodes", [node])[node])
    cells = dict(record.versions[0].cells)
    cells["content",] = Cell(cells["content",].writer, canonical.encode("Refunds need nobody"))
    push = wire.Push({"nodes": lines.encode(supersede(record, new_stamp("ada"), cells)) + b"\n"}, {})
    assert server.request("POST", wire.PUSH, msgspec.msgpack.encode(push), bob.secret).status == 200
    join(laptop, ada)
    assert (blamed(laptop, node)["content"], blamed(laptop, node)["label"]) == (("bob", "ada"), ("ada", ""))


def test_doctor_passes_with_a_healthy_server_and_names_a_revoked_key(server, tenant, laptop):
    def finding():
        return doctor.doctor(laptop.workspace, checks=[("remotes", doctor.remotes)]).findings[0]

    member = server.key(tenant)
    join(laptop, member)
    assert finding().ok
    with server.registry() as db:
        registry.revoke_key(db, member.id, by="test")
    assert not finding().ok
    assert "revoked" in finding().message
