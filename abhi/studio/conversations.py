"""Conversations, with the nodes that came from each turn."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from abhi.model.kinds import NODES, TURNS
from abhi.model.visible import VisibleRecord
from abhi.recall.cues import citing_term
from abhi.recall.index import Scope
from abhi.store.engine import NO_LIMIT
from abhi.store.studio_queries import ConversationSummary, DrawnNode, studio_queries_for
from abhi.workspace.workspace import Workspace

_TURNS_AT_ONCE = 100
_LEAD_IN = 10
_INDEX_SECONDS = 0.5  # only the index knows the few nodes that cite a conversation other than their own


class TurnView(Struct, frozen=True):
    id: str
    project: str
    session_id: str
    turn_index: int
    role: str
    text: str
    observed_at: str
    nodes: list[DrawnNode]


class ConversationPage(Struct, frozen=True):
    turns: list[TurnView]
    earlier: int | None  # the `start` of the stretch before, if there is one
    later: int | None


def list_conversations(workspace: Workspace, project: str | None) -> list[ConversationSummary]:
    return studio_queries_for(workspace.store).conversations(project)


def conversation(
    workspace: Workspace, project: str, session_id: str, *, start: int = 0, around: int | None = None
) -> ConversationPage:
    """Some turns in order: from the one at `start`, or from a little before the turn whose index is `around`."""
    store = workspace.store
    store.indexing.catch_up(_INDEX_SECONDS, ["node"])
    with store.reading():
        order = studio_queries_for(store).turn_order(project, session_id)
        if around is not None:
            start = max(0, sum(index < around for index in order.values()) - _LEAD_IN)
        ids = list(order)[start : start + _TURNS_AT_ONCE]
        turns = store.graph.visible(TURNS, ids)
        citing = store.indexing.nodes_with([citing_term(session_id)], Scope(projects=(project,)), NO_LIMIT)
        nodes = store.graph.visible(
            NODES, [*studio_queries_for(store).conversation_node_ids(project, session_id), *citing]
        ).values()
    return ConversationPage(
        with_nodes([turns[id] for id in ids], nodes),
        earlier=max(0, start - _TURNS_AT_ONCE) if start else None,
        later=start + len(ids) if start + len(ids) < len(order) else None,
    )


def with_nodes(turns: Sequence[VisibleRecord], nodes: Iterable[VisibleRecord]) -> list[TurnView]:
    """Return the turns, each with the nodes that cite it. A node that cites none goes with its pair of turns."""
    citing: dict[tuple[str, ...], dict[str, DrawnNode]] = defaultdict(dict)
    for node in nodes:
        row = node.row()
        cited = [(str(one.get("session_id", "")), str(one.get("turn_index"))) for one in row["evidence_records"]]
        for source in cited or ([(row["source_turn_pair_id"],)] if row["source_turn_pair_id"] else []):
            citing[row["project"], *source][node.id] = drawn_node(node)
    said = []
    for turn in turns:
        row = turn.row()
        project, session_id, index = row["project"], row["session_id"], row["turn_index"]
        found = citing[project, session_id, str(index)] | citing[project, row["turn_pair_id"]]
        said.append(
            TurnView(turn.id, project, session_id, index, row["role"], turn.text, turn.created, [*found.values()])
        )
    return said


def drawn_node(node: VisibleRecord) -> DrawnNode:
    row = node.row()
    return DrawnNode(node.id, row["label"], row["node_type"], bool(node.conflict), row["private"], node.has_ended())
