"""link: join two nodes with an edge."""

from collections.abc import Mapping
from typing import Any

from abhi.errors import WaggleError
from abhi.model.graph import Edge, as_result
from abhi.model.kinds import NODES
from abhi.workspace.draft import lookup
from abhi.workspace.node_edits import join, one_word
from abhi.workspace.note_edits import editing_records
from abhi.workspace.workspace import Workspace


def link(
    workspace: Workspace,
    source_id: str,
    relationship: str,
    target_id: str,
    *,
    weight: float = 1.0,
    metadata: Mapping[str, Any] | None = None,
) -> Edge:
    """Join two nodes. Linking them in the same way again updates that edge."""
    if not 0 <= weight <= 1:
        raise WaggleError(f"a weight is between 0 and 1, not {weight}")
    fields = {"weight": float(weight)} | ({} if metadata is None else {"metadata": dict(metadata)})
    with editing_records(workspace, "link", source_id, target_id) as draft:
        source, target = (lookup(draft.graph, id, NODES) for id in (source_id, target_id))
        return as_result(Edge, join(draft, source, one_word("relationship", relationship), target, fields))
