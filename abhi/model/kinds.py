"""The kinds of record, and the fields that each is known to have."""

from typing import Any, Final, Literal

Kind = Literal["nodes", "edges", "transcripts", "context_windows", "context_window_edges", "repos"]
Fields = dict[str, Any]

NODES: Final = "nodes"
EDGES: Final = "edges"
TURNS: Final = "transcripts"
WINDOWS: Final = "context_windows"
WINDOW_EDGES: Final = "context_window_edges"
REPOS: Final = "repos"
KINDS: tuple[Kind, ...] = (NODES, EDGES, TURNS, WINDOWS, WINDOW_EDGES, REPOS)  # nodes come before their edges
MEMORY_KINDS: tuple[Kind, ...] = (NODES, EDGES, TURNS)  # these can conflict; the others only group them

NOUNS: dict[Kind, str] = {
    NODES: "node",
    EDGES: "edge",
    TURNS: "turn",
    WINDOWS: "context window",
    WINDOW_EDGES: "window edge",
    REPOS: "repo",
}
ENDS = ("source_id", "target_id")  # of an edge

NODE_TYPES = ("fact", "entity", "concept", "preference", "decision", "question", "note")
RELATIONSHIPS = ("relates_to", "contradicts", "depends_on", "part_of", "updates", "derived_from", "similar_to")
DEFAULT_TENANT = "local-default"
EVERY_PROJECT = "*"  # as a record's project: it is recalled in every project. "" is no project, and in none of them.
NO_PROJECT_REPO = "default"  # the repo of conversations that have no project

_TENANT: Fields = {"tenant_id": DEFAULT_TENANT}
_SCOPE: Fields = _TENANT | {"project": "", "agent_id": "", "session_id": "", "private": False}
_EDGE: Fields = _TENANT | {"weight": 1.0, "metadata": {}, "shared_entities": []}

# A field that has its default value is not stored.
DEFAULTS: dict[Kind, Fields] = {
    NODES: _SCOPE
    | {
        "label": "",
        "content": "",
        "node_type": "",
        "tags": [],
        "aliases": [],
        "metadata": {},
        "evidence_records": [],
        "context_window_id": None,
        "source_prompt": "",
        "source_turn_pair_id": "",
        "valid_from": None,
        "valid_to": None,
    },
    EDGES: _EDGE | {"source_id": "", "target_id": "", "relationship": ""},
    TURNS: _SCOPE
    | {
        "transcript_text": "",
        "role": "",
        "turn_index": 0,
        "turn_pair_id": "",
        "message_identity": None,
        "tags": [],
        "metadata": {},
    },
    WINDOWS: _TENANT | {"repo_id": "", "session_id": "", "title": "", "status": "active", "closed_at": None},
    WINDOW_EDGES: _EDGE | {"source_window_id": "", "target_window_id": "", "edge_type": ""},
    REPOS: _TENANT | {"name": "", "description": ""},
}

# The field that a vector is made from.
TEXT_FIELD: dict[Kind, str] = {NODES: "content", TURNS: "transcript_text"}

# Lists without order or repeats, whose members merge one by one.
SET_FIELDS = ("tags", "aliases", "evidence_records")

# What a tombstone keeps: enough to tell which views it belongs to.
SCOPE_FIELDS = frozenset({*_SCOPE, *ENDS, "repo_id", "source_window_id", "target_window_id"})


_DISTINCTIVE_FIELDS: dict[Kind, bytes] = {
    EDGES: b'"source_id":',
    TURNS: b'"transcript_text":',
    WINDOW_EDGES: b'"source_window_id":',
    WINDOWS: b'"repo_id":',
    NODES: b'"content":',
    REPOS: b'"name":',
}


def likely_kind(data: bytes) -> Kind | None:
    """Guess the kind of the records in these lines from their fields. Salvage needs this when a name is lost."""
    return next((kind for kind, field in _DISTINCTIVE_FIELDS.items() if field in data), None)


def time_field(kind: Kind) -> str:
    """Return the name of the field that shows a record's creation time."""
    return "observed_at" if kind == TURNS else "created_at"
