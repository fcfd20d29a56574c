"""Renamed and merged projects on a team server."""


def join(machine, caller, *options):
    machine.run("clone", caller.server.url, *options, WAGGLE_API_KEY=caller.secret)


def test_a_limited_key_follows_a_rename_but_not_a_merge(server, tenant, laptop, desktop):
    whole, limited = server.key(tenant), server.key(tenant, projects=["shop"])
    for project in ("shop", "payroll"):
        whole.call("store_node", content=f"Team {project}", project=project, session_id="s")
    join(laptop, whole)
    join(desktop, limited)
    laptop.run("project", "rename", "shop", "store")
    laptop.run("sync")

    desktop.add("Added meanwhile", "--project", "shop")
    desktop.run("sync")
    assert limited.call("store_node", content="By the old name", project="shop")["project"] == "store"
    seen = {node["content"]: node["project"] for node in limited.call("aggregate_graph", project="shop")["nodes"]}
    assert seen == dict.fromkeys(["Team shop", "Added meanwhile", "By the old name"], "store")

    laptop.run("sync")
    laptop.run("project", "merge", "store", "payroll")
    laptop.run("sync")
    assert "merged into another project" in limited.attempt("aggregate_graph")["error"]
    assert "merged into another project" in desktop.run("sync", code=2).err
    assert "Team payroll" not in desktop.texts()


def test_a_limited_key_cannot_rename_its_project_on_the_server(server, tenant, laptop):
    limited = server.key(tenant, projects=["shop"])
    limited.call("store_node", content="Team shop", project="shop")
    join(laptop, limited)
    laptop.run("project", "rename", "shop", "payroll")
    assert "outside this key's projects" in laptop.run("sync", code=2).err
    assert [node["project"] for node in server.key(tenant).call("aggregate_graph")["nodes"]] == ["shop"]
