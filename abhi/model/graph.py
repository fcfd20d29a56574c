"""Nodes and edges as the verbs return them."""

from copy import copy
from typing import Any, TypeVar

from msgspec import Struct

from abhi.model.review import is_reviewed
from abhi.model.visible import VisibleRecord


class Node(Struct, frozen=True, kw_only=True):
    """A unit of memory: a decision, fact, preference or other statement."""

    id: str
    label: str
    content: str
    node_type: str
    tags: list[str]
    project: str
    agent_id: str
    session_id: str
    context_window_id: str | None
    aliases: list[str]
    metadata: dict[str, Any]
    evidence_records: list[dict[str, Any]]
    source_prompt: str
    source_turn_pair_id: str
    valid_from: str | None
    valid_to: str | None
    created_at: str
    updated_at: str
    private: bool
    reviewed: bool  # a person added, accepted, edited or pinned it, so it may go to other people
    tenant_id: str
    conflict: str | None  # the id of the open conflict between this node's versions


class Edge(Struct, frozen=True, kw_only=True):
    """A directed relationship between two nodes."""

    id: str
    source_id: str
    target_id: str
    relationship: str
    weight: float
    metadata: dict[str, Any]
    created_at: str
    tenant_id: str


G = TypeVar("G", Node, Edge)


def as_result(shape: type[G], record: VisibleRecord) -> G:
    """Convert a visible record to a `Node` or `Edge`. Its values are copies, which the caller may change."""
    row: dict[str, Any] = record.row() | {"conflict": record.conflict or None, "reviewed": is_reviewed(record.fields)}
    return shape(**{name: copy(row[name]) for name in shape.__struct_fields__})
