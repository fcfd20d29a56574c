"""Conversations, with the nodes that came from each turn."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from abhi.model.face import Face
from abhi.model.kinds import NODES, TURNS
from abhi.recall.cues import citing_term
from abhi.recall.index import Scope
from abhi.store.atlas import Dot, Talk, atlas_of
from abhi.store.engine import NO_LIMIT
from abhi.verbs.workspace import Workspace

_TURNS_AT_ONCE = 100
_LEAD_IN = 10
_INDEX_SECONDS = 0.5  # only the index knows the few nodes that cite a conversation other than their own


class Said(Struct, frozen=True):
    id: str
    project: str
    session_id: str
    turn_index: int
    role: str
    text: str
    observed_at: str
    nodes: list[Dot]


class Stretch(Struct, frozen=True):
    turns: list[Said]
    earlier: int | None  # the `start` of the stretch before, if there is one
    later: int | None


def list_conversations(workspace: Workspace, project: str | None) -> list[Talk]:
    return atlas_of(workspace.store).talks(project)


def conversation(
    workspace: Workspace, project: str, session_id: str, *, start: int = 0, around: int | None = None
) -> Stretch:
    """Some turns in order: from the one at `start`, or from a little before the turn whose index is `around`."""
    store = workspace.store
    store.indexing.catch_up(_INDEX_SECONDS, ["node"])
    with store.reading():
        order = atlas_of(store).turn_order(project, session_id)
        if around is not None:
            start = max(0, sum(index < around for index in order.values()) - _LEAD_IN)
        ids = list(order)[start : start + _TURNS_AT_ONCE]
        turns = store.graph.faces(TURNS, ids)
        citing = store.indexing.nodes_with([citing_term(session_id)], Scope(projects=(project,)), NO_LIMIT)
        nodes = store.graph.faces(NODES, [*atlas_of(store).said_in(project, session_id), *citing]).values()
    return Stretch(
        with_nodes([turns[id] for id in ids], nodes),
        earlier=max(0, start - _TURNS_AT_ONCE) if start else None,
        later=start + len(ids) if start + len(ids) < len(order) else None,
    )


def with_nodes(turns: Sequence[Face], nodes: Iterable[Face]) -> list[Said]:
    """A node comes from the turns that its evidence cites, or if it cites none, from its pair of turns."""
    citing: dict[tuple[str, ...], dict[str, Dot]] = defaultdict(dict)
    for node in nodes:
        row = node.row()
        cited = [(str(one.get("session_id", "")), str(one.get("turn_index"))) for one in row["evidence_records"]]
        for source in cited or ([(row["source_turn_pair_id"],)] if row["source_turn_pair_id"] else []):
            citing[row["project"], *source][node.id] = dot_of(node)
    said = []
    for turn in turns:
        row = turn.row()
        project, session_id, index = row["project"], row["session_id"], row["turn_index"]
        found = citing[project, session_id, str(index)] | citing[project, row["turn_pair_id"]]
        said.append(Said(turn.id, project, session_id, index, row["role"], turn.text, turn.created, [*found.values()]))
    return said


def dot_of(node: Face) -> Dot:
    row = node.row()
    return Dot(node.id, row["label"], row["node_type"], bool(node.conflict), row["private"], row["valid_to"])
