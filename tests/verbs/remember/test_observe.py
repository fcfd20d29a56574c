import pytest

from abhi import memory
from abhi.model.kinds import TURNS
from abhi.recall.extraction import reading

TOKEN = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY2zA4"


def talk(*texts, session="s"):
    return [
        memory.NewTurn(
            id=f"{session}-{number}",
            role=("user", "assistant")[number % 2],
            text=text,
            observed_at=f"2026-03-01T09:{number:02}:00Z",
            project="shop",
            session_id=session,
        )
        for number, text in enumerate(texts)
    ]


def test_a_decision_is_linked_to_its_reason_with_exact_evidence(laptop):
    said = "Let's use PostgreSQL. MySQL replication has been painful."
    decision, reason = memory.observe(laptop.workspace, said, "Good.").stored_nodes
    assert (decision.node_type, decision.source_prompt) == ("decision", "")
    (edge,) = memory.related(laptop.workspace, reason.id).edges
    assert (edge.source_id, edge.relationship) == (decision.id, "depends_on")
    (cited,) = reason.evidence_records
    assert said[cited["source_span_start"] : cited["source_span_end"]] == cited["source_text"] == reason.content
    assert memory.observe(laptop.workspace, said).reused_count == 2


def test_chatter_is_stored_and_gives_no_node(laptop):
    assert memory.observe(laptop.workspace, "thanks, that was quick!", "Any time.").stored_nodes == []
    assert laptop.json("stats")["total_transcripts"] == 2


def test_an_order_to_use_a_tool_is_a_decision(laptop):
    (node,) = memory.observe(laptop.workspace, "Use FastAPI for the backend").stored_nodes
    assert node.node_type == "decision"


def test_a_yes_keeps_the_proposal_of_the_turn_before(laptop):
    memory.observe(laptop.workspace, "which queue?", "I suggest we use Redis for the job queue.", session_id="s")
    (node,) = memory.observe(laptop.workspace, "yes, sounds good", "Done.", session_id="s").stored_nodes
    assert "Redis" in node.content
    assert {cited["turn_index"] for cited in node.evidence_records} == {1, 2}


def test_ready_made_nodes_are_stored_and_no_secret_is(laptop):
    old = memory.add(laptop.workspace, "CI runs on Jenkins")
    ready = memory.ReadyNode(f"CI uses {TOKEN}", "decision", reason="Jenkins was slow", updates=old.id)
    observed = memory.observe(laptop.workspace, f"hmm {TOKEN}", TOKEN, nodes=[ready])
    assert (observed.created_count, observed.edges_inferred, observed.secrets_masked) == (2, 2, True)
    assert not any(TOKEN.encode() in path.read_bytes() for path in laptop.folder.glob("memory.db*"))


def test_a_fault_in_extraction_does_not_cost_the_turn(laptop, monkeypatch):
    monkeypatch.setattr(reading, "extract", lambda **_: 1 / 0)
    assert memory.observe(laptop.workspace, "Let's use Go").extraction_errors
    assert laptop.json("stats")["total_transcripts"] == 1


def test_two_machines_get_the_same_records_however_they_batch(laptop, desktop):
    said = talk("Let's use PostgreSQL because it is fast.", "OK.", "Actually, let's switch to MySQL", "Fine.")
    assert memory.store_turns(laptop.workspace, said).edges_created == 1
    memory.store_turns(desktop.workspace, said[:2])
    again = memory.store_turns(desktop.workspace, said)
    assert (again.added, again.known) == (2, 2)
    assert laptop.hash == desktop.hash


def test_one_undo_takes_back_stored_turns_and_they_can_be_stored_again(laptop):
    said = [turn for number in range(150) for turn in talk("hello", "hi", " ", session=f"s{number}")]
    assert memory.store_turns(laptop.workspace, said, dry_run=True).added == 300
    stored = memory.store_turns(laptop.workspace, iter(said))
    assert (stored.added, stored.empty) == (300, 150)
    laptop.run("undo")
    assert laptop.workspace.store.graph.count(TURNS) == 0
    assert memory.store_turns(laptop.workspace, said).added == 300


def test_an_old_conversation_does_not_revise_newer_memory(laptop):
    memory.observe(laptop.workspace, "Let's use PostgreSQL", project="shop")
    assert memory.store_turns(laptop.workspace, talk("Let's switch to MySQL")).edges_created == 0


def test_a_reason_that_says_nothing_alone_is_shown_only_with_its_own_claim(laptop):
    workspace = laptop.workspace
    said = "Let's use {} because it is already deployed."
    cache, reason = memory.observe(workspace, said.format("Redis for the cache")).stored_nodes
    assert memory.observe(workspace, said.format("Kafka for events")).created_count == 2
    assert memory.observe(workspace, said.format("Kafka for events")).created_count == 0
    found = [node.id for node in memory.search(workspace, "already deployed", depth=0).nodes]
    assert found[found.index(reason.id) - 1] == cache.id

    memory.remove(workspace, cache.id)
    told = [line for line in memory.prime_context(workspace).text.splitlines() if line.endswith("] " + reason.content)]
    assert told == []
    assert "because: it is already deployed" in memory.prime_context(workspace).text
    memory.edit(workspace, reason.id, content="Redis is already deployed.")
    assert "] Redis is already deployed." in memory.prime_context(workspace).text


@pytest.mark.parametrize("session", ["", "monday"])
def test_a_private_statement_stays_here_though_it_was_moved_and_is_said_again(laptop, session):
    workspace, said = laptop.workspace, "My salary is 250000 euros."
    (node,) = memory.observe(workspace, said, project="shop", session_id=session).stored_nodes
    memory.edit(workspace, node.id, project="home")
    memory.edit(workspace, node.id, private=True)
    assert memory.observe(workspace, said, project="home", nodes=[memory.ReadyNode(said)]).created_count == 0
    laptop.run("commit", "-o", "out.abhi")
    laptop.run("grep", "250000", "out.abhi", code=1)
