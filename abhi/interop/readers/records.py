"""The values that every reader yields. Fields are named as in schema 2; a time that the source lacks is None."""

import unicodedata
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from abhi import canonical, times
from abhi.errors import WaggleError

_LATEST_EPOCH_SECONDS = 1e11  # the year 5138: a larger number counts milliseconds


class ImportedTurn(msgspec.Struct, frozen=True, kw_only=True):
    """What a user or an assistant said."""

    id: str
    agent_id: str
    project: str = ""
    session_id: str
    turn_index: int
    role: str
    transcript_text: str
    observed_at: str | None
    metadata: dict[str, str] = {}
    folder: str = ""  # where an agent worked; it names the project, and is not stored


class ImportedEvidence(msgspec.Struct, frozen=True, kw_only=True):
    evidence_id: str
    source_role: str
    source_text: str


class ImportedNode(msgspec.Struct, frozen=True, kw_only=True):
    """Something that the source already kept as a memory or a note."""

    id: str
    agent_id: str = ""
    project: str = ""
    session_id: str = ""
    label: str = ""  # whole: it is cut once secrets are masked. Without one, the content serves.
    content: str
    node_type: str
    tags: tuple[str, ...] = ()
    evidence_records: tuple[ImportedEvidence, ...] = ()
    created_at: str | None = None
    metadata: dict[str, str] = {}


class ImportedEdge(msgspec.Struct, frozen=True, kw_only=True):
    """An edge between two nodes, both of which were yielded before it."""

    id: str
    source_id: str
    target_id: str
    relationship: str
    created_at: str | None = None
    metadata: dict[str, str] = {}


class Skipped(msgspec.Struct, frozen=True):
    """Input that gave no record. `reason` is a fixed phrase to group by; `where` and `detail` identify this case."""

    reason: str
    where: str
    detail: str = ""
    count: int = 1


Record = ImportedTurn | ImportedNode | ImportedEdge | Skipped


def derived_id(*parts: str) -> str:
    """Return an id that is the same on every machine, however the source composes its accents."""
    return canonical.derived_id(*(unicodedata.normalize("NFC", part) for part in parts))


def into_project(record: Record, project: str, name_for_ids: str = "") -> Record:
    """File a record under a project.

    A conversation took place once, so a turn keeps its id. Two projects can each hold the same note,
    so nodes and edges get ids of that project's own.
    """
    if not project or isinstance(record, Skipped):
        return record
    if isinstance(record, ImportedTurn):
        return replace(record, project=project)
    scope = name_for_ids or project
    scoped_id = derived_id(scope, record.id)
    if isinstance(record, ImportedNode):
        return replace(record, id=scoped_id, project=project)
    source_id, target_id = derived_id(scope, record.source_id), derived_id(scope, record.target_id)
    return replace(record, id=scoped_id, source_id=source_id, target_id=target_id)


def utc_time(value: object) -> str | None:
    """An epoch number or an ISO 8601 string as schema 2 spells times, or None if it is neither."""
    try:
        if isinstance(value, int | float):
            seconds = value / 1000 if value > _LATEST_EPOCH_SECONDS else value
            return datetime.fromtimestamp(seconds, UTC).isoformat()
        if isinstance(value, str):
            return times.parse(value)
    except (WaggleError, ValueError, OverflowError, OSError):
        pass
    return None
