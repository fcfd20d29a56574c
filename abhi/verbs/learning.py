"""Turning the statements of a stored turn into nodes and edges, with ids that follow from the turn."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from abhi import canonical
from abhi.model import line as lines
from abhi.model import turn_metadata as keys
from abhi.model.face import Face, faces
from abhi.model.kinds import EDGES, EVERY_PROJECT, NODES, Fields, Kind
from abhi.model.record import Stamp
from abhi.model.review import WORK
from abhi.recall.index import Scope
from abhi.recall.sameness import wording_key
from abhi.store.protocol import Store
from abhi.verbs.arriving import arrive, settled
from abhi.verbs.draft import Draft
from abhi.verbs.nodes import FRAGMENT, label_for
from abhi.verbs.rejections import was_rejected
from abhi.verbs.remembering import find_twin
from abhi.verbs.standing import Standing

if TYPE_CHECKING:
    from abhi.recall.extraction import Extraction, Statement


class Lesson(Struct):
    """What was learnt from some turns."""

    created: list[Face] = []
    reused: list[Face] = []  # nodes that said the same already
    edges: list[Face] = []


def evidence(turn: Face, start: int, end: int) -> Fields:
    row = turn.row()
    return {
        "evidence_id": canonical.derived_id("evidence", turn.id, start, end),
        "turn_id": turn.id,
        "session_id": row["session_id"],
        "turn_index": row["turn_index"],
        "source_role": row["role"],
        "source_text": turn.text[start:end],
        "source_span_start": start,
        "source_span_end": end,
        "observed_at": turn.created,
    }


def cited_turns(node: Face) -> set[str]:
    """The ids of the turns that a node's evidence names. Evidence that 0.1.0 wrote names none."""
    ids = (cited.get("turn_id") for cited in node.fields.get("evidence_records", ()))
    return {id for id in ids if isinstance(id, str)}


def learnt_from(store: Store, turn: Face) -> list[Face]:
    """The statements that cite a turn."""
    ids = store.listing.node_ids(Scope(session_id=turn.fields.get("session_id", "")))
    nodes = store.graph.faces(NODES, ids).values()
    return [node for node in nodes if turn.id in cited_turns(node) and node.fields.get("node_type") != WORK]


class _Backdated(Draft):
    """Gives what it makes the time of a turn, so that the time of importing leaves no trace."""

    time = ""

    def stamp(self) -> Stamp:
        return replace(super().stamp(), at=self.time)


def window_of(draft: Draft, turn: Face) -> str | None:
    """The context window of a turn that this draft has written."""
    backdated = _Backdated(draft.store, draft.author, draft.name, draft.operation)
    backdated.time = turn.created
    return backdated.window(turn.fields.get("project", ""), turn.fields.get("session_id", ""))


def origin(draft: Draft, turn: Face) -> Fields:
    """The fields that a node takes from its turn."""
    row = turn.row()
    return {name: row[name] for name in ("project", "agent_id", "session_id")} | {
        "source_turn_pair_id": row["turn_pair_id"],
        "context_window_id": window_of(draft, turn),
    }


def learn(draft: Draft, found: "Extraction", sources: Mapping[str, Face], threshold: float, lesson: Lesson) -> None:
    """Store what was found in `sources["user_message"]` and the responses on either side of it."""
    turn = sources["user_message"]
    nodes: list[Face | None] = []
    claims = {link.target: link.source for link in found.links}
    stated = [origin(draft, turn) | _statement_fields(statement, sources) for statement in found.statements]
    rejected = {place for place, fields in enumerate(stated) if was_rejected(draft.store, fields)}
    rejected |= {place for place, claim in claims.items() if claim in rejected and found.statements[place].is_fragment}
    for place, (statement, fields) in enumerate(zip(found.statements, stated, strict=True)):
        known = private_twin(draft, fields, threshold)
        if statement.is_fragment:
            fields["metadata"] = {FRAGMENT: True}
            claim = nodes[claims[place]] if claims[place] < place else None
            known = known or same_reason(draft, claim, statement.content)
        elif not known:  # a node without an agent is every agent's
            agents = dict.fromkeys((fields["agent_id"], ""))
            twins = (find_twin(draft.store, fields | {"agent_id": agent}, threshold) for agent in agents)
            known = next((twin.node for twin in twins if twin), None)
        if known:
            lesson.reused.append(known)
            nodes.append(known)
            continue
        if place in rejected:
            nodes.append(None)
            continue
        node = _derive(draft, NODES, turn, fields, "statement", turn.id, statement.type, statement.content)
        nodes.append(node)
        if node:
            lesson.created.append(node)
    for link in found.links:
        source, target = nodes[link.source], nodes[link.target]
        if source and target:
            tie(draft, turn, source.id, link.relationship, target.id, lesson)


def _statement_fields(statement: "Statement", sources: Mapping[str, Face]) -> Fields:
    turn = sources["user_message"]
    cited = [evidence(sources[statement.source], statement.start, statement.end)]
    if statement.source != "user_message" or statement.content not in turn.text:
        # It rests on both sides of an exchange, so it must follow the marks of both turns.
        others = [one for one in (turn, sources.get("previous_response")) if one and one.id != cited[0]["turn_id"]]
        cited += [] if keys.read(turn, keys.ORIGIN) else [evidence(one, 0, 0) for one in others]
    fields: Fields = {
        "content": statement.content,
        "label": statement.label or label_for(statement.content),
        "node_type": statement.type,
        "evidence_records": cited,
    }
    if statement.in_every_project:
        fields |= {"project": EVERY_PROJECT, "context_window_id": None}
    if statement.lifetime_days:
        fields["valid_to"] = (datetime.fromisoformat(turn.created) + timedelta(statement.lifetime_days)).isoformat()
    return fields


def private_twin(draft: Draft, fields: Fields, threshold: float) -> Face | None:
    """The private node that says the same. Saying it again must not make a second one that would go out."""
    twin = find_twin(draft.store, fields | {"private": True}, threshold)
    return twin.node if twin else None


def same_reason(draft: Draft, claim: Face | None, content: str) -> Face | None:
    """What "it" stands for depends on the claim, so a fragment repeats only that claim's own reasons."""
    reasons = Standing(draft.store, Scope()).reasons(claim) if claim else []
    return next((reason for reason in reasons if wording_key(reason.text) == wording_key(content)), None)


def tie(draft: Draft, turn: Face, source_id: str, relationship: str, target_id: str, lesson: Lesson) -> None:
    """Add an edge, unless it is there or was deleted."""
    known = {(one.source_id, one.target_id) for one in draft.store.listing.ties([source_id], [relationship])}
    if source_id != target_id and (source_id, target_id) not in known:
        fields = {"source_id": source_id, "target_id": target_id, "relationship": relationship}
        if edge := _derive(draft, EDGES, turn, fields, "link", relationship, source_id, target_id):
            lesson.edges.append(edge)


def _derive(draft: Draft, kind: Kind, turn: Face, fields: Fields, *name: str) -> Face | None:
    id = canonical.derived_id(*name)
    if settled(draft.store, kind, [id]):
        return None
    line = lines.fresh(turn.created, id, lines.sparse(kind, fields))
    arrive(draft, kind, {id: line})
    return faces(kind, line)[0]
