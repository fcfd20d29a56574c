import json
import subprocess

import pytest
from machines import REFERENCE

from abhi import memory
from abhi.recall.excerpts import tokens
from abhi.store import index_writer
from abhi.verbs.recall.related import path
from abhi.verbs.recall.topics import topics


@pytest.fixture
def workspace(laptop):
    laptop.workspace.recalling = memory.Recalling(model="deterministic")
    return laptop.workspace


def found(workspace, query, **where):
    return [node.content for node in memory.search(workspace, query, memory.Where(**where)).nodes]


def test_a_project_recalls_its_own_nodes_and_those_of_every_project(workspace):
    for project in ("shop", "Shop", "*", ""):
        memory.remember(workspace, f"deploy rule of {project}", project=project, session_id="old")
    recalled = found(workspace, "deploy", project="shop", session_id="new")
    assert sorted(recalled) == ["deploy rule of *", "deploy rule of shop"]
    assert found(workspace, "deploy", session_id="new", only_session=True) == []


def test_a_superseded_node_comes_after_the_end_of_its_chain(workspace):
    first, second, third = (memory.add(workspace, text) for text in ("MySQL it is", "Oracle now", "PostgreSQL won"))
    memory.link(workspace, second.id, "updates", first.id)
    memory.link(workspace, third.id, "updates", second.id)
    newest, oldest = memory.search(workspace, "mysql", depth=0).nodes
    assert (newest.id, oldest.id, oldest.superseded_by) == (third.id, first.id, [third.id])
    assert [node.id for node in memory.search(workspace, "mysql", limit=1).nodes] == [third.id]
    assert [node.id for node in memory.prime_context(workspace).nodes] == [third.id]


def test_an_ended_node_leads_to_its_successor_and_as_of_goes_back(workspace):
    old = memory.add(workspace, "Hosted on Heroku", valid_from="2020-01-01", valid_to="2022-01-01")
    new = memory.add(workspace, "We run Kubernetes", valid_from="2022-01-01")
    memory.link(workspace, new.id, "updates", old.id)
    assert found(workspace, "heroku") == [new.content]
    assert found(workspace, "heroku", include_invalidated=True) == [new.content, old.content]
    assert found(workspace, "heroku", as_of="2021-06-01") == [old.content]


def test_a_ring_of_updates_or_a_successor_in_another_project_hides_nothing(workspace):
    one, two = (memory.add(workspace, f"cache {name}", project="shop") for name in ("one", "two"))
    foreign = memory.add(workspace, "secret plan", project="other")
    for source, target in ((one, two), (two, one), (foreign, one)):
        memory.link(workspace, source.id, "updates", target.id)
    nodes = memory.search(workspace, "cache", memory.Where(project="shop")).nodes
    assert sorted((node.content, node.superseded_by) for node in nodes) == [("cache one", []), ("cache two", [])]


def test_both_sides_of_a_merge_conflict_are_found_and_duplicates_show_once(laptop, desktop, workspace):
    id = laptop.add("The limit is 100")
    laptop.run("commit", "-o", "base.abhi")
    desktop.run("pull", "base.abhi")
    for machine, text in ((laptop, "The limit is lowish"), (desktop, "The limit is enormous")):
        machine.run("edit", id, text)
        machine.add("Backups run nightly")
    desktop.run("commit", "-o", "theirs.abhi")
    laptop.run("pull", "theirs.abhi")
    for word in ("lowish", "enormous"):
        first, second = memory.search(workspace, word, depth=0).nodes
        assert word in first.content
        assert first.conflicts_with == [second.id]
        assert "in conflict with" in memory.build_context(workspace, word).text
    assert found(workspace, "backups") == ["Backups run nightly"]


@pytest.mark.parametrize("other", ["Never deploy on Fridays at 5", "Deploy on Fridays at 6", "Deploy on Mondays at 5"])
def test_a_repeat_is_reused_but_never_a_statement_that_differs(workspace, other):
    first = memory.remember(workspace, "Deploy on Fridays at 5", tags=["ops"])
    again = memory.remember(workspace, "deploy on fridays at 5.", tags=["rule"])
    assert (again.created, again.node.id, again.node.tags) == (False, first.node.id, ["ops", "rule"])
    assert memory.remember(workspace, other).created
    for differing in ({"project": "shop"}, {"private": True}, {"label": "Team B"}, {"lifetime": "1d"}):
        assert memory.remember(workspace, "Deploy on Fridays at 5", **differing).created


def test_a_rewording_needs_the_model_and_the_threshold(workspace):
    memory.remember(workspace, "We use the PostgreSQL database for orders")
    assert memory.remember(workspace, "We use PostgreSQL database for orders").created
    assert len(found(workspace, "orders")) == 1
    assert not memory.remember(workspace, "We use the PostgreSQL database for the orders").created
    workspace.recalling = memory.Recalling(model="deterministic", dedup_threshold=1)
    assert memory.remember(workspace, "OK, we use PostgreSQL database for orders").created


@pytest.mark.parametrize("budget", [1, 40, 120, 600])
def test_contexts_keep_their_budget_with_pinned_nodes_first(workspace, budget):
    pinned = memory.remember(workspace, "Answer in French", pinned=True).node
    for number in range(30):
        memory.add(workspace, f"Deploy step {number}: " + "検証する\n- [x] " * number, node_type="decision")
    memory.observe(workspace, "how do we deploy? " * 300, "Carefully.")
    for context in (
        memory.prime_context(workspace, token_budget=budget),
        memory.build_context(workspace, "deploy steps and who checks them", token_budget=budget),
    ):
        assert tokens(context.text) == context.token_estimate <= budget
        assert [node.id for node in context.nodes[:1]] == ([pinned.id] if budget > 1 else [])
        assert "\n- [x]" not in context.text


def test_nothing_relevant_gives_no_context(workspace):
    memory.remember(workspace, "We use PostgreSQL")
    assert memory.build_context(workspace, "write a haiku", only_relevant=True, with_pinned=False).text == ""


def test_a_node_is_recalled_only_for_its_lifetime(laptop, workspace):
    laptop.add("Fixing the login bug", "--lifetime", "2 days")
    laptop.add("Fixing the old bug", "--lifetime", "0.001s")
    laptop.add("We use Go", "--type", "decision")
    assert [node.content for node in memory.prime_context(workspace).nodes] == ["Fixing the login bug", "We use Go"]
    assert found(workspace, "fixing bug") == ["Fixing the login bug"]
    assert "length of time" in laptop.run("add", "x", "--lifetime", "soon", code=2).err


def test_a_long_turn_is_cut_around_the_match(workspace):
    memory.observe(workspace, "filler " * 2000 + "quokka" + " filler" * 2000, "x" * 1993 + " quokka")
    hits = {hit.role: hit for hit in memory.search(workspace, "quokka").replay_hits}
    assert all("quokka" in hit.transcript_text and len(hit.transcript_text) <= 2000 for hit in hits.values())
    assert (hits["user"].truncated, hits["assistant"].truncated) == (True, False)


def test_doctor_finds_and_embeds_missing_and_stale_vectors(laptop, workspace):
    laptop.add("We use PostgreSQL")
    assert "doctor --fix" in laptop.run("doctor").out  # only a note: searches embed what is missing
    laptop.run("doctor", "--fix")
    workspace.store.db.run("UPDATE vector SET data = x'01'")
    assert "1 of the nodes and turns have none yet" in laptop.run("doctor").out
    laptop.run("doctor", "--fix")
    assert "every node and turn has one" in laptop.run("doctor").out


def test_without_its_model_search_uses_keywords_and_says_so(laptop):
    laptop.add("We use PostgreSQL")
    out = laptop.run("search", "postgresql", WAGGLE_MODEL="all-MiniLM-L6-v2", WAGGLE_MODEL_DIR="nowhere").out
    assert "We use PostgreSQL" in out
    assert "keyword search only" in out


def test_writes_default_to_the_name_of_the_git_remote(laptop, tmp_path, monkeypatch):
    for folder, url in (
        ("one", "git@example.org:team/shop.git"),
        ("two", "https://example.org/team/shop/"),
        ("own", ""),
    ):
        subprocess.run(["git", "init", "-q", tmp_path / folder], check=True)
        (tmp_path / folder / "src").mkdir()
        monkeypatch.chdir(tmp_path / folder / "src")
        if url:
            subprocess.run(["git", "remote", "add", "origin", url], check=True)
        assert laptop.json("add", folder)["project"] == ("shop" if url else "own")
    assert laptop.json("add", "mine", "--project", "*")["project"] == "*"


def test_clear_asks_first_keeps_other_projects_and_can_be_undone(laptop):
    laptop.run("pull", REFERENCE / "base.abhi")
    before = laptop.json("stats")
    assert "--yes" in laptop.run("clear", "--project", "tidepool", code=2, input="").err
    laptop.run("clear", "--project", "", "--yes", code=2)
    cleared = laptop.json("clear", "--project", "tidepool", "--yes")
    assert cleared["deleted_nodes"] == before["projects"]["tidepool"]
    assert laptop.json("stats")["projects"] == {name: n for name, n in before["projects"].items() if name != "tidepool"}
    assert laptop.json("fsck")["valid"]
    laptop.run("undo")
    assert laptop.json("stats")["projects"] == before["projects"]


def test_folding_keeps_edges_and_texts_and_leaks_nothing_private(laptop):
    kept, duplicate, other = map(laptop.add, ("Orders are in the PostgreSQL db", "Orders are in PostgreSQL db", "Why"))
    laptop.run("link", duplicate, "depends_on", other)
    assert laptop.json("duplicates")["pairs"][0]["same_wording"]
    assert "private" in laptop.run("duplicates", "--fold", laptop.add("x", "--private"), "--into", kept, code=2).err
    assert laptop.json("duplicates", "--fold", duplicate, "--into", kept)["aliases_added"] == [
        "Orders are in PostgreSQL db"
    ]
    assert "--depends_on--> " in laptop.run("related", kept, "--to", other).out


def test_commands_print_memory_as_plain_text(laptop):
    id = laptop.add("deploy \x1b[2J now")
    laptop.run("link", id, "relates_to", laptop.add("deploy \x1b[2J now, please"))
    for command in (
        ["search", "deploy"],
        ["context"],
        ["context", "deploy"],
        ["timeline"],
        ["topics"],
        ["related", id],
    ):
        out = laptop.run(*command).out
        assert "deploy \\x1b[2J" in out
        assert "\x1b" not in out


def test_erasing_leaves_no_term_of_a_deleted_node_in_the_index(workspace):
    node = memory.remember(workspace, "xq7zebra9").node
    assert found(workspace, "xq7zebra9")
    memory.remove(workspace, node.id)
    index_writer.erase_deleted(workspace.store.db)
    assert b"zebra9" not in b"".join(workspace.store.db.column("SELECT block FROM search_node_terms_data"))


def test_a_primed_result_fits_its_budget_and_cuts_a_pinned_text_before_dropping_it(laptop):
    pinned = laptop.add("Always answer in French. " * 200, "--pin")
    laptop.add("We use Go")
    result = laptop.json("context", "--budget", "300")
    assert result["nodes"][0]["id"] == pinned
    assert tokens(json.dumps(result, separators=(",", ":"), ensure_ascii=False)) <= 300


def test_one_theme_is_one_topic_however_many_nodes_it_has(workspace):
    with workspace.store.writing():
        for number in range(120):
            memory.add(workspace, f"invoice payment reminder n{number}")
        for number in range(5):
            memory.add(workspace, f"garden hose nozzle m{number}")
    assert [topic.node_count for topic in topics(workspace).clusters] == [120, 5]


def test_a_path_is_a_shortest_one_whichever_way_its_edges_point(workspace):
    ring = [memory.add(workspace, f"stop {number}").id for number in range(9)]
    for number, id in enumerate(ring):
        ends = (id, ring[number - 1])[:: 1 if number % 2 else -1]
        memory.link(workspace, ends[0], "relates_to", ends[1])
    for far, expected in ((0, [0]), (1, [0, 1]), (4, [0, 1, 2, 3, 4]), (6, [0, 8, 7, 6])):
        route = path(workspace, ring[0], ring[far])
        assert [ring.index(node.id) for node in route.nodes] == expected
        assert [edge.other_end(node.id) for edge, node in zip(route.edges, route.nodes, strict=False)] == [
            ring[number] for number in expected[1:]
        ]


@pytest.mark.parametrize("is_indexed", [False, True])
def test_a_tag_is_found_behind_many_newer_nodes_in_any_letter_case(workspace, is_indexed):
    with workspace.store.writing():
        tagged = [memory.add(workspace, "old", tags=[tag]).id for tag in ("OnCall Straße", "--")]
        for number in range(30):
            memory.add(workspace, f"oncall strasse {number}")
    if is_indexed:
        workspace.store.indexing.catch_up()
    for tag, id in zip(("oncall STRASSE", "--"), tagged, strict=True):
        assert [node.id for node in memory.aggregate(workspace, tags=[tag], limit=2).nodes] == [id]
    assert memory.aggregate(workspace, tags=["absent"]).nodes == []


def test_the_index_keeps_its_size_through_edits_and_deletions(workspace):
    ids = [memory.add(workspace, f"rule {number}", project=f"p{number % 2}").id for number in range(5)]
    indexing = workspace.store.indexing
    indexing.catch_up()
    memory.edit(workspace, ids[1], project="p0")
    memory.remove(workspace, ids[3])
    indexing.catch_up()
    assert workspace.store.db.all("SELECT project, records FROM search_size") == [("p0", 4)]
    assert memory.search(workspace, "rule").total_nodes_in_graph == 4
