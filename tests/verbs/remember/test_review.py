"""Which nodes are reviewed."""

import json

import pytest
from assistant import assistant, stored_by_assistant

from abhi import memory
from abhi.verbs.remember.canonicalize import canonicalize
from abhi.verbs.remember.review import accept


def is_reviewed(machine, id):
    return memory.show_node(machine.workspace, id).node.reviewed


def test_what_a_person_adds_is_reviewed_even_if_it_cites_a_turn(laptop):
    assert memory.add(laptop.workspace, "We use Postgres.").reviewed
    assert memory.add(laptop.workspace, "We use Redis.", evidence_records=[{"source_text": "Redis"}]).reviewed


def test_what_is_extracted_imported_or_stored_by_an_assistant_is_not(laptop, tmp_path):
    (extracted,) = memory.observe(laptop.workspace, "We decided to use Postgres.", session_id="s").stored_nodes
    assert not extracted.reviewed
    assert not is_reviewed(laptop, stored_by_assistant(laptop, "The cache is Redis.", pinned=True))
    entity = {"type": "entity", "name": "Ada", "entityType": "person", "observations": ["Likes tea"]}
    (tmp_path / "memory.jsonl").write_text(json.dumps(entity) + "\n")
    laptop.run("import", "memory.jsonl")
    ids = [hit["id"] for hit in laptop.json("grep", "FIND nodes")["hits"]]
    assert len(ids) > 2
    assert not any(is_reviewed(laptop, id) for id in ids)


@pytest.mark.parametrize(
    "command",
    [
        ("review", "--accept", "ID"),
        ("review", "--accept", "--project", "shop"),
        ("edit", "ID", "--pin"),
        ("edit", "ID", "--label", "Cache"),
        ("add", "The cache is Redis.", "--project", "shop"),
    ],
)
def test_a_person_reviews_a_node_and_undo_takes_that_back(laptop, command):
    id, other = stored_by_assistant(laptop, "The cache is Redis."), stored_by_assistant(laptop, "Tea.", private=True)
    laptop.run(*(id if word == "ID" else word for word in command))
    assert (is_reviewed(laptop, id), is_reviewed(laptop, other)) == (True, False)
    laptop.run("undo")
    assert not is_reviewed(laptop, id)


@pytest.mark.parametrize(
    ("change", "stays"),
    [({"pinned": True}, True), ({"tags": []}, True), ({"content": "It is MySQL."}, False), ({"tags": ["x"]}, False)],
)
def test_an_assistant_that_rewords_a_node_takes_its_mark_off(laptop, change, stays):
    id = memory.add(laptop.workspace, "We use Postgres.", tags=["db"]).id
    assert assistant(laptop, "update_node", node_id=id, **change).reviewed == stays


def test_an_assistant_neither_reviews_by_pinning_nor_alters_a_reviewed_node_by_repeating_it(laptop):
    id = stored_by_assistant(laptop, "The cache is Redis.")
    assert not assistant(laptop, "update_node", node_id=id, pinned=True).reviewed
    mine = memory.add(laptop.workspace, "We use Postgres.", project="shop")
    assert stored_by_assistant(laptop, "We use Postgres.", tags=["unseen"]) == mine.id
    assert memory.show_node(laptop.workspace, mine.id).node == mine
    with laptop.workspace.for_assistant(), pytest.raises(memory.WaggleError, match="only a person"):
        accept(laptop.workspace, id)


def test_folding_unreviewed_words_into_a_node_takes_its_mark_off(laptop):
    mine = memory.add(laptop.workspace, "We use Postgres.", project="shop").id
    folded = canonicalize(laptop.workspace, mine, [stored_by_assistant(laptop, "Postgres, says Ada's doctor.")])
    assert not folded.canonical_node.reviewed


def test_a_pulled_node_keeps_its_mark_and_a_review_does_not_cover_a_concurrent_rewording(laptop, desktop):
    id, mine = stored_by_assistant(laptop, "The cache is Redis."), laptop.add("We use Postgres.")
    laptop.run("commit", "-o", "a.abhi", "--scope", "all")
    desktop.run("pull", "a.abhi")
    assert (is_reviewed(desktop, id), is_reviewed(desktop, mine)) == (False, True)
    accept(desktop.workspace, id)
    assistant(laptop, "update_node", node_id=id, content="The cache is Valkey.")
    laptop.run("commit", "-o", "a.abhi")
    desktop.run("pull", "a.abhi")
    node = memory.show_node(desktop.workspace, id).node
    assert (node.content, node.reviewed, node.conflict) == ("The cache is Valkey.", False, None)
