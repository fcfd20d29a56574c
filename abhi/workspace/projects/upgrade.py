"""A one-time upgrade: version 0.1.0 stored nodes for every project with no project, and they now get `*`."""

from abhi.history import admission
from abhi.model.kinds import EVERY_PROJECT, NODES, Fields
from abhi.model.labels import label_for
from abhi.snapshot.changes import Change
from abhi.store.protocol import Store
from abhi.store.setting_keys import PROJECTLESS
from abhi.workspace.projects.moves import moved_line


def mark_every_project_nodes(store: Store) -> None:
    """Give the project `*` to those of 0.1.0's nodes without a project that were stored on purpose.

    Machines that hold the same node write the same version. This is no operation for `undo`.
    """
    with store.writing():
        ids = PROJECTLESS.all(store)
        nodes = store.graph.visible(NODES, ids).values()
        held = store.graph.lines(NODES, {node.record for node in nodes if _was_deliberate(node.fields)})
        moved = {id: Change(line, moved_line(line, {"": EVERY_PROJECT})) for id, line in held.items()}
        admission.write(store, {NODES: moved}, "")
        for id in ids:
            PROJECTLESS.set(store, id, None)


def _was_deliberate(node: Fields) -> bool:
    """Whether a node had no project on purpose, and not only because an assistant's client named none.

    Version 0.1.0 did not note who stored a node. An assistant gave it a label, and `waggle add` cut one from the text.
    """
    was_typed = node.get("label") == label_for(node.get("content", "")) or node.get("node_type") == "preference"
    is_pinned = node.get("metadata", {}).get("pinned")
    return not node.get("project") and bool(is_pinned or (was_typed and not node.get("source_turn_pair_id")))
