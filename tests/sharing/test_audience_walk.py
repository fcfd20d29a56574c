"""Random work on two machines that share a file in git, with a unique word in every text."""

import itertools
import os
import random
import re
from pathlib import Path

import pytest
from assistant import assistant, stored_by_assistant
from leaks import in_file

from abhi import memory

FILE = "memory.abhi"
STEPS = ["add", "store", "chat", "accept", "edit", "reword", "link", "rm", "write", "write", "write", "write all"]


def words_in_file():
    return set(re.findall(r"word\d+x", in_file(FILE).decode(errors="replace"))) if Path(FILE).exists() else set()


@pytest.mark.parametrize("seed", range(int(os.environ.get("AUDIENCE_WALKS", "2"))))
def test_a_word_enters_the_file_only_once_a_person_has_read_it(laptop, desktop, seed):
    Path(".git").mkdir()
    chance, numbers, read = random.Random(seed), itertools.count(), set()

    def word():
        return f"word{next(numbers)}x"

    for _ in range(40):
        machine, step, new = chance.choice([laptop, desktop]), chance.choice(STEPS), word()
        workspace = machine.workspace
        hits = machine.json("grep", "FIND nodes", code=None)["hits"]
        nodes = [node for hit in hits if not (node := memory.show_node(workspace, hit["id"]).node).conflict]
        node, other = (chance.choice(nodes) if nodes else None for _ in range(2))
        if step == "add":
            read.add(memory.add(workspace, new, project="shop").content)
        elif step == "store":
            stored_by_assistant(machine, new, source_prompt=chance.choice(["", word()]))
        elif step == "chat":
            memory.observe(workspace, f"{word()} {new}", nodes=[memory.ReadyNode(new)], project="shop", session_id="s")
        elif step == "accept" and node:
            memory.accept(workspace, node.id)
            read.add(node.content)
        elif step == "edit" and node:
            read.add(memory.edit(workspace, node.id, content=new).content)
        elif step == "reword" and node:
            assistant(machine, "update_node", node_id=node.id, content=new)
        elif step == "link" and node != other:
            memory.link(workspace, node.id, "relates_to", other.id)
        elif step == "rm" and node:
            memory.remove(workspace, node.id)
        elif step.startswith("write"):
            before = words_in_file()
            if Path(FILE).exists():
                memory.pull(workspace, FILE)
            export = memory.Export(FILE, project="shop", for_others=step == "write")
            written = memory.commit(workspace, output=export).written
            assert memory.fsck(workspace, FILE).valid
            assert step == "write all" or words_in_file() <= before | read
            assert memory.commit(workspace, output=export).written.content_hash == written.content_hash
            held = machine.hash
            memory.pull(workspace, FILE)
            assert machine.hash == held
            mine = (
                memory.show_node(workspace, hit["id"]).node
                for hit in machine.json("grep", "FIND nodes", code=None)["hits"]
            )
            current = [one for one in mine if not one.conflict]
            assert {one.content for one in current if one.reviewed or one.content in before} <= words_in_file()
