"""canonicalize: folding nodes that say the same into one."""

from collections.abc import Sequence

from msgspec import Struct

from abhi.errors import WaggleError
from abhi.history.ignored_turns import ignored_among
from abhi.model import review
from abhi.model.graph import Node, as_result
from abhi.model.kinds import NODES, Fields
from abhi.model.visible import VisibleRecord
from abhi.workspace.draft import Draft, editing, lookup
from abhi.workspace.node_edits import join
from abhi.workspace.workspace import Workspace


class Canonicalized(Struct, frozen=True):
    canonical_node: Node
    merged_node_ids: list[str]
    edges_repointed: int
    aliases_added: list[str]


def canonicalize(workspace: Workspace, canonical_id: str, node_ids: Sequence[str]) -> Canonicalized:
    """Fold nodes into one. It gains their edges, tags, metadata and evidence, and their texts as aliases."""
    with editing(workspace, "canonicalize") as draft:
        kept = lookup(draft.graph, canonical_id, NODES)
        named = (lookup(draft.graph, id, NODES) for id in node_ids)
        folded = {node.id: node for node in named if node.id != kept.id}
        _check_foldable(draft, kept, list(folded.values()))
        repointed = 0
        for edge in draft.graph.edges_at(folded):
            ends = [kept.id if end in folded else end for end in edge.endpoints]
            nodes, row = draft.graph.visible(NODES, ends), edge.row()
            if len(nodes) == 2:
                carried: Fields = {name: row[name] for name in ("weight", "metadata") if name in edge.fields}
                join(draft, nodes[ends[0]], row["relationship"], nodes[ends[1]], carried)
                repointed += 1
        old, rows = kept.row(), [node.row() for node in folded.values()]
        names = {name for row in rows for name in (row["label"], row["content"], *row["aliases"])}
        aliases = sorted(names - {"", old["label"], old["content"], *old["aliases"]})
        gained: Fields = {
            name: [item for row in (old, *rows) for item in row[name]] for name in ("tags", "evidence_records")
        }
        metadata = {key: value for row in rows for key, value in row["metadata"].items() if "superseded" not in key}
        if aliases or not set(gained["tags"]) <= set(old["tags"]):
            gained |= {} if all(map(review.is_reviewed, rows)) else {review.FIELD: False}
        kept = draft.update(
            kept, gained | {"aliases": old["aliases"] + aliases, "metadata": metadata | old["metadata"]}
        )
        for node in folded.values():
            draft.delete(node)
    return Canonicalized(as_result(Node, kept), list(folded), repointed, aliases)


def _check_foldable(draft: Draft, kept: VisibleRecord, folded: list[VisibleRecord]) -> None:
    """Refuse a fold that would carry text into a file that would not otherwise have held it."""
    if not folded:
        raise WaggleError("there is nothing to fold in", "name at least one other node")
    for node in (kept, *folded):
        if node.conflict:
            raise WaggleError(f"the node {node.id} is in a conflict", "settle it with `waggle resolve`")
        if node.fields.get("project") != kept.fields.get("project"):
            raise WaggleError(f"the node {node.id} is of another project", "move it with `waggle edit --project`")
        if node.fields.get("private") and not kept.fields.get("private"):
            raise WaggleError(f"the node {node.id} is private", "keep that one, or use `waggle edit --no-private`")
    ignored = ignored_among(draft.store, [kept, *folded])
    if ignored and kept not in ignored:
        raise WaggleError(f".abhiignore keeps the node {ignored[0].id} back", "keep that one, or change the rule")
