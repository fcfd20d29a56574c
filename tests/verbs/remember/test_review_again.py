"""review --again, on records as 0.1.0 wrote them."""

from abhi import canonical, memory
from abhi.model import line as lines
from abhi.model.kinds import NODES, TURNS
from abhi.snapshot.changes import Change
from abhi.verbs.remember.store_statements import evidence

RULE, CHATTER = "We always validate prices on the server.", "rerun the linter on line 12"
PLAN = f"Implement the following plan:\n\n{RULE}"


def extracted_by_0_1(machine, session, text, quote=None, id=None):
    """Store a turn with no mark of its origin, and a node whose id follows from its evidence, which names no turn."""
    scope = {"project": "shop", "agent_id": "claude-code", "session_id": session}
    new = memory.NewTurn(id=session, role="user", text=text, observed_at="2026-03-02T09:00Z", **scope)
    memory.store_turns(machine.workspace, [new], extracting=False)
    store, quote = machine.workspace.store, quote or text
    turn = store.graph.visible(TURNS, [session])[session]
    cited = evidence(turn, text.index(quote), text.index(quote) + len(quote))
    del cited["turn_id"]
    id = id or canonical.derived_id("statement", turn.id, cited["evidence_id"])
    fields = scope | {"content": quote, "label": quote, "node_type": "fact", "evidence_records": [cited]}
    line = lines.fresh(turn.created, id, fields | {"source_turn_pair_id": turn.fields["turn_pair_id"]})
    with store.writing():
        store.graph.write({NODES: {id: Change(None, line)}})
    return id


def holding(machine):
    return {node.id for node in memory.list_nodes(machine.workspace).nodes}


def test_it_previews_then_ends_the_junk_spares_what_was_touched_and_one_undo_takes_it_back(laptop):
    junk = {extracted_by_0_1(laptop, "chatter", CHATTER), extracted_by_0_1(laptop, "plan", PLAN, RULE)}
    good = extracted_by_0_1(laptop, "rule", RULE)
    extracted_by_0_1(laptop, "assistant", CHATTER, id="stored-by-an-assistant")
    accepted, tagged, linked = (extracted_by_0_1(laptop, name, CHATTER) for name in ("accepted", "tagged", "linked"))
    laptop.run("review", "--accept", accepted)
    with laptop.workspace.for_assistant():
        memory.edit(laptop.workspace, tagged, node_type="note")
        memory.link(laptop.workspace, linked, "relates_to", accepted)
    laptop.run("project", "rename", "shop", "store")
    everything, before = holding(laptop), laptop.hash
    assert "would end 2 nodes" in laptop.run("review", "--again").out and laptop.hash == before
    for _ in range(2):
        done = laptop.json("review", "--again", "--yes")
        assert ({node["id"] for node in done["ended"]}, done["kept"], done["spared"]) == (junk, 1, 2)
        assert holding(laptop) == everything - junk and good in everything
        laptop.run("undo")
        assert holding(laptop) == everything
    laptop.run("review", "--again", "--yes")
    assert not junk & {node["id"] for node in laptop.json("review", "--accept", "--project", "store")["accepted"]}


def test_two_machines_that_both_run_it_agree(laptop, desktop):
    for machine in (laptop, desktop):
        extracted_by_0_1(machine, "chatter", CHATTER)
        assert len(memory.review_again(machine.workspace).ended) == 1
    laptop.run("commit", "-o", "mine.abhi")
    desktop.run("pull", "mine.abhi")
    assert (holding(desktop), memory.list_conflicts(desktop.workspace)) == (set(), [])
