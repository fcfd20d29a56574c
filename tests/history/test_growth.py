from abhi import memory


def growth(machine, edits, *, commit):
    """The bytes that each of these edits of one node adds to the database, on average."""
    workspace = machine.workspace
    id = memory.add(workspace, "Count 0.").id
    before = workspace.store.maintenance.size()
    with workspace.store.writing():
        for number in range(edits):
            memory.edit(workspace, id, content=f"Count {number + 1}.")
            if commit:
                memory.commit(workspace)
    return (workspace.store.maintenance.size() - before) / edits


def test_an_edit_costs_the_same_however_many_came_before(laptop, desktop):
    assert growth(laptop, 400, commit=False) < 1.3 * growth(desktop, 100, commit=False)
    laptop.run("undo")
    assert laptop.texts() == ["Count 399."]
