"""Turning the statements of a stored turn into nodes and edges, with ids derived from the turn."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from abhi import canonical
from abhi.model import line as lines
from abhi.model import turn_metadata as keys
from abhi.model.kinds import EDGES, EVERY_PROJECT, NODES, Fields, Kind
from abhi.model.labels import label_for
from abhi.model.record import Stamp
from abhi.model.review import WORK
from abhi.model.visible import VisibleRecord, visible_records
from abhi.recall.index import Scope
from abhi.recall.sameness import wording_key
from abhi.store.protocol import Store
from abhi.verbs.remember.rejections import was_rejected
from abhi.verbs.remember.remember import find_duplicate
from abhi.workspace.derived_records import blocked_ids, insert_derived
from abhi.workspace.draft import Draft
from abhi.workspace.graph_reader import GraphReader
from abhi.workspace.node_edits import FRAGMENT

if TYPE_CHECKING:
    from abhi.recall.extraction.statements import Extraction, Statement


class ExtractionResult(Struct):
    """What was learnt from some turns."""

    created: list[VisibleRecord] = []
    reused: list[VisibleRecord] = []  # nodes that said the same already
    edges: list[VisibleRecord] = []


def evidence(turn: VisibleRecord, start: int, end: int) -> Fields:
    """Return the evidence record that cites a range of a turn's text."""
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


def cited_turns(node: VisibleRecord) -> set[str]:
    """The ids of the turns that a node's evidence names. Evidence that 0.1.0 wrote names none."""
    ids = (cited.get("turn_id") for cited in node.fields.get("evidence_records", ()))
    return {id for id in ids if isinstance(id, str)}


def learnt_from(store: Store, turn: VisibleRecord) -> list[VisibleRecord]:
    """The statements that cite a turn."""
    ids = store.listing.node_ids(Scope(session_id=turn.fields.get("session_id", "")))
    nodes = store.graph.visible(NODES, ids).values()
    return [node for node in nodes if turn.id in cited_turns(node) and node.fields.get("node_type") != WORK]


class _Backdated(Draft):
    """A draft that dates its records by a turn, so that they do not depend on when the import ran."""

    time = ""

    def stamp(self) -> Stamp:
        return replace(super().stamp(), at=self.time)


def window_of(draft: Draft, turn: VisibleRecord) -> str | None:
    """The context window of a turn that this draft has written."""
    backdated = _Backdated(draft.store, draft.author, draft.name, draft.operation)
    backdated.time = turn.created
    return backdated.window(turn.fields.get("project", ""), turn.fields.get("session_id", ""))


def origin(draft: Draft, turn: VisibleRecord) -> Fields:
    """The fields that a node takes from its turn."""
    row = turn.row()
    return {name: row[name] for name in ("project", "agent_id", "session_id")} | {
        "source_turn_pair_id": row["turn_pair_id"],
        "context_window_id": window_of(draft, turn),
    }


def learn(
    draft: Draft,
    found: "Extraction",
    sources: Mapping[str, VisibleRecord],
    threshold: float,
    extracted: ExtractionResult,
) -> None:
    """Store what was found in `sources["user_message"]` and the responses on either side of it."""
    turn = sources["user_message"]
    nodes: list[VisibleRecord | None] = []
    claims = {link.target: link.source for link in found.links}
    stated = [origin(draft, turn) | _statement_fields(statement, sources) for statement in found.statements]
    rejected = {position for position, fields in enumerate(stated) if was_rejected(draft.store, fields)}
    rejected |= {
        position for position, claim in claims.items() if claim in rejected and found.statements[position].is_fragment
    }
    for position, (statement, fields) in enumerate(zip(found.statements, stated, strict=True)):
        known = private_duplicate(draft, fields, threshold)
        if statement.is_fragment:
            fields["metadata"] = {FRAGMENT: True}
            claim = nodes[claims[position]] if claims[position] < position else None
            known = known or same_reason(draft, claim, statement.content)
        elif not known:  # a node without an agent is every agent's
            agents = dict.fromkeys((fields["agent_id"], ""))
            duplicates = (find_duplicate(draft.store, fields | {"agent_id": agent}, threshold) for agent in agents)
            known = next((duplicate.node for duplicate in duplicates if duplicate), None)
        if known:
            extracted.reused.append(known)
            nodes.append(known)
            continue
        if position in rejected:
            nodes.append(None)
            continue
        node = _derive(draft, NODES, turn, fields, "statement", turn.id, statement.type, statement.content)
        nodes.append(node)
        if node:
            extracted.created.append(node)
    for link in found.links:
        source, target = nodes[link.source], nodes[link.target]
        if source and target:
            add_derived_edge(draft, turn, source.id, link.relationship, target.id, extracted)


def _statement_fields(statement: "Statement", sources: Mapping[str, VisibleRecord]) -> Fields:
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


def private_duplicate(draft: Draft, fields: Fields, threshold: float) -> VisibleRecord | None:
    """Return the private node that says the same. Saying it again must not create a copy that would be shared."""
    duplicate = find_duplicate(draft.store, fields | {"private": True}, threshold)
    return duplicate.node if duplicate else None


def same_reason(draft: Draft, claim: VisibleRecord | None, content: str) -> VisibleRecord | None:
    """Return the claim's own reason with this wording. "It is cheap" means something else under another claim."""
    reasons = GraphReader(draft.store, Scope()).reasons(claim) if claim else []
    return next((reason for reason in reasons if wording_key(reason.text) == wording_key(content)), None)


def add_derived_edge(
    draft: Draft, turn: VisibleRecord, source_id: str, relationship: str, target_id: str, extracted: ExtractionResult
) -> None:
    """Add an edge, unless it is there or was deleted."""
    known = {(one.source_id, one.target_id) for one in draft.store.listing.edge_summaries([source_id], [relationship])}
    if source_id != target_id and (source_id, target_id) not in known:
        fields = {"source_id": source_id, "target_id": target_id, "relationship": relationship}
        if edge := _derive(draft, EDGES, turn, fields, "link", relationship, source_id, target_id):
            extracted.edges.append(edge)


def _derive(draft: Draft, kind: Kind, turn: VisibleRecord, fields: Fields, *name: str) -> VisibleRecord | None:
    id = canonical.derived_id(*name)
    if blocked_ids(draft.store, kind, [id]):
        return None
    line = lines.fresh(turn.created, id, lines.sparse(kind, fields))
    insert_derived(draft, kind, {id: line})
    return visible_records(kind, line)[0]
