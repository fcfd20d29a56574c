"""The types that known fields must have. Decoding a line into these structs checks them, at C speed.

Fields are in canonical order, so encoding a struct gives back a canonical line that has no unknown fields.
"""

import io
from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta, Struct

from abhi import canonical, limits
from abhi.errors import DamagedError, WaggleError
from abhi.model.kinds import EDGES, NODES, REPOS, TURNS, WINDOW_EDGES, WINDOWS, Kind
from abhi.model.line import Head, key


class FieldTypes(Struct, gc=False, omit_defaults=True):
    pass


class NodeTypes(FieldTypes):
    agent_id: str = ""
    aliases: tuple[str, ...] = ()
    content: str = ""
    context_window_id: str | None = None
    evidence_records: tuple[dict[str, Any], ...] = ()
    label: str = ""
    metadata: dict[str, Any] | msgspec.UnsetType = msgspec.UNSET
    node_type: str = ""
    private: bool = False
    project: str = ""
    reviewed: Any = msgspec.UNSET
    session_id: str = ""
    source_prompt: str = ""
    source_turn_pair_id: str = ""
    tags: tuple[str, ...] = ()
    tenant_id: str = ""
    updated_at: str = ""
    valid_from: str | None = None
    valid_to: str | None = None


class EdgeTypes(FieldTypes):
    metadata: dict[str, Any] | msgspec.UnsetType = msgspec.UNSET
    relationship: str = ""
    source_id: str = ""
    target_id: str = ""
    tenant_id: str = ""
    weight: float = 1.0


class TurnTypes(FieldTypes):
    agent_id: str = ""
    content_hash: str | None = None
    message_identity: str | None = None
    metadata: dict[str, Any] | msgspec.UnsetType = msgspec.UNSET
    private: bool = False
    project: str = ""
    role: str = ""
    session_id: str = ""
    tags: tuple[str, ...] = ()
    tenant_id: str = ""
    transcript_text: str = ""
    turn_index: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] = 0
    turn_pair_id: str = ""


class GroupTypes(FieldTypes):
    """Context windows, the edges between them, and repos."""

    closed_at: str | None = None
    description: str = ""
    edge_type: str = ""
    metadata: dict[str, Any] | msgspec.UnsetType = msgspec.UNSET
    name: str = ""
    repo_id: str = ""
    session_id: str = ""
    source_window_id: str = ""
    status: str = ""
    target_window_id: str = ""
    tenant_id: str = ""
    title: str = ""
    weight: float = 1.0


S = TypeVar("S", bound=FieldTypes)


class TypedLine(Struct, Generic[S], gc=False, array_like=True, forbid_unknown_fields=True):
    """A parsed line whose known fields have been type-checked. `line.Parts` is the untyped form."""

    created: str
    id: Annotated[str, Meta(min_length=1, max_length=limits.ID_CHARACTERS)]
    fields: S
    head: Head | None
    others: tuple[tuple[S, Head | None], ...]


_FIELD_TYPES: dict[Kind, type[FieldTypes]] = {
    NODES: NodeTypes,
    EDGES: EdgeTypes,
    TURNS: TurnTypes,
    WINDOWS: GroupTypes,
    WINDOW_EDGES: GroupTypes,
    REPOS: GroupTypes,
}


@cache
def decoder(kind: Kind) -> msgspec.json.Decoder[TypedLine[Any]]:
    return msgspec.json.Decoder(TypedLine[_FIELD_TYPES[kind]])  # type: ignore[valid-type]


def decode(kind: Kind, data: bytes, name: str) -> list[TypedLine[Any]]:
    """Decode whole lines of the snapshot called `name`, checking only their types."""
    try:
        return decoder(kind).decode_lines(data)
    except canonical.MALFORMED as error:
        raise DamagedError(f"{name} is damaged: one of its {kind} is malformed: {error}") from None


def check(kind: Kind, data: bytes) -> list[TypedLine[Any]]:
    """Decode whole lines, and refuse any that is malformed, too large, too deep or not canonical."""
    try:
        records = decoder(kind).decode_lines(data)
        if canonical.encode_lines(records) != data or len(data) > limits.LINE_BYTES:
            for line in data.split(b"\n")[:-1]:  # it may only have fields that the structs do not declare
                _check_line(line)
        elif _has_free_form(kind, records):
            for line in io.BytesIO(data):
                _check_nesting(line)
    except RecursionError:
        raise WaggleError(f"a value is nested more than {limits.NESTING} levels deep") from None
    except canonical.MALFORMED as error:
        raise WaggleError(f"a record is malformed: {error}") from None
    if data and not data.endswith(b"\n"):
        raise WaggleError("the last line does not end")
    return records


def check_input(encoded: bytes) -> None:
    """Refuse a new record, or the fields that an edit changes, if it is too large."""
    if len(encoded) > limits.RECORD_BYTES:
        raise WaggleError(f"a record is larger than {limits.RECORD_BYTES // limits.MIB} MiB")


def check_sizes(run: Iterable[bytes]) -> None:
    """Refuse a line that is too long for readers. Only a merge of many large versions comes near the limit."""
    if len(longest := max(run, key=len, default=b"")) > limits.LINE_BYTES:
        raise WaggleError(
            f"the record {key(longest).id} is larger than {limits.LINE_BYTES // limits.MIB} MiB with all its sides",
            "resolve its conflict or shorten it, then try again",
        )


def _has_free_form(kind: Kind, records: list[TypedLine[Any]]) -> bool:
    """Whether any record has a field that can hold arbitrarily nested JSON."""
    if kind == NODES:
        return any(
            node.fields.metadata
            or node.fields.evidence_records
            or node.others
            or isinstance(node.fields.reviewed, list | dict)
            for node in records
        )
    return any(record.fields.metadata or record.others for record in records)


def _check_line(line: bytes) -> None:
    check_sizes([line])
    if canonical.encode(canonical.decode(line)) != line:
        raise WaggleError("a record is not in canonical form")
    _check_nesting(line)


def _check_nesting(line: bytes) -> None:
    if line.count(b"[") + line.count(b"{") > limits.NESTING:
        _, _, fields, _, others = canonical.decode(line)
        for version in (fields, *(other for other, _ in others)):
            canonical.check_value(version)
