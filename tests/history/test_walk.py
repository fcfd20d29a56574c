from abhi import diff, memory
from abhi.history import commits, walk
from abhi.model import line as lines
from abhi.model.kinds import NODES
from abhi.snapshot.changes import Change


def test_a_nodes_log_has_exactly_the_commits_that_changed_it_among_many(laptop):
    workspace, changed = laptop.workspace, []
    for number in range(40):
        memory.add(workspace, f"Fact {number}.")
        if number == 5:
            node = memory.add(workspace, "The port is 5.")
        elif number in (6, 22, 39):
            memory.edit(workspace, node.id, content=f"The port is {number}.")
        memory.commit(workspace, str(number))
        changed += [str(number)] if number in (5, 6, 22, 39) else []
    assert [entry.commit.message for entry in memory.log(workspace, node_id=node.id)] == changed[::-1]


def test_a_record_is_followed_past_a_change_of_its_creation_time(laptop):
    store, old = laptop.workspace.store, None
    for year in (2025, 2024):
        line = lines.fresh(f"{year}-01-01T00:00:00+00:00", "moved", {"content": "The same."})
        with store.writing():
            store.graph.write({NODES: {"moved": Change(old, line)}})
        memory.commit(laptop.workspace, str(year))
        old = line
    found = walk.Trail(store, NODES, line).changes([commits.head(store)])
    assert [commit.message for commit in found] == ["2024", "2025"]


def test_each_patch_of_a_log_is_the_diff_of_its_two_commits(laptop):
    workspace = laptop.workspace
    one, two, three = (memory.add(workspace, text).id for text in ("One.", "Two.", "Three."))
    memory.commit(workspace)
    for step in (
        lambda: memory.link(workspace, one, "relates_to", two),
        lambda: memory.remove(workspace, memory.link(workspace, three, "relates_to", two).id),
        lambda: memory.remove(workspace, two),
        lambda: memory.undo(workspace),
        lambda: memory.link(workspace, one, "relates_to", three),
        lambda: memory.edit(workspace, one, content="Uno."),
        lambda: memory.remove(workspace, three),
    ):
        step()
        memory.commit(workspace)
    memory.remove(workspace, one)
    entries = memory.log(workspace, patches=True)
    snapshots = [commits.snapshot_of(workspace.store, commit) for commit in (*(one.commit for one in entries), None)]
    assert [entry.patch for entry in entries] == list(map(diff.diff, snapshots[1:], snapshots))
