"""Three machines add, delete, rename, undo and sync at random, in two repositories of one name.

Set PROJECT_RUNS for more seeds.
"""

import os
import random
from contextlib import suppress

import pytest

from abhi import memory


@pytest.mark.parametrize("seed", range(int(os.environ.get("PROJECT_RUNS", "1"))))
def test_machines_converge_and_each_repository_keeps_its_own_nodes(machine, north, south, contents, seed):
    chance, folders = random.Random(seed), {"north": north, "south": south}
    machines = [machine(name) for name in "abc"]
    machines[0].run("remote", "init", "remote", "--no-encrypt")
    for other in machines[1:]:
        other.run("clone", "remote")
    alive = {}
    for step in range(24):
        workspace, client = chance.choice(machines).workspace, chance.choice(list(folders))
        project = memory.project_of(workspace, folders[client], record=True)
        action = chance.choice(["add", "add", "add", "remove", "rename", "undone rename", "sync", "sync", "push"])
        if action == "add":
            alive[memory.add(workspace, f"{client} {step}", project=project, session_id="s").id] = f"{client} {step}"
        elif action == "remove" and alive:
            with suppress(memory.NotFoundError):
                memory.remove(workspace, id := chance.choice(list(alive)))
                del alive[id]
        elif action.endswith("rename"):
            with suppress(memory.WaggleError):  # the name may be taken
                memory.rename_project(workspace, project, chance.choice(["api", "web", f"name{step}"]))
                if action == "undone rename":
                    memory.undo(workspace)
        elif action == "sync":
            memory.sync(workspace)
        elif action == "push":
            with suppress(memory.WaggleError):  # it would mix the two
                memory.push(workspace)
    for one in machines * 3:
        memory.sync(one.workspace)

    assert len({one.hash for one in machines}) == 1
    for one in machines:
        expected = {}
        for text in sorted(alive.values()):
            expected.setdefault(memory.project_of(one.workspace, folders[text.split()[0]]), []).append(text)
        assert contents(one) == expected
        assert memory.project_of(one.workspace, north) != memory.project_of(one.workspace, south)
        assert one.json("conflicts")["conflicts"] == []
