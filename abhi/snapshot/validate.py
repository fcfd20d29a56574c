"""One pass over a whole snapshot that checks every record and counts what readers see.

fsck reports its findings, and no file is written without it.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec import Struct, field

from abhi import canonical
from abhi.errors import DamagedError, WaggleError
from abhi.model import schema
from abhi.model.kinds import KINDS, NODES, Kind
from abhi.model.schema import TypedLine
from abhi.snapshot import chunk as chunks
from abhi.snapshot.chunk import Chunk
from abhi.snapshot.counts import Endpoints, RecordCounter
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Summary


class ValidationReport(Struct, frozen=True):
    summary: Summary
    projects: set[str]  # every project that a record names, tombstones included
    problems: list[str]
    dangling: list[str]  # ids of edges with an end that the snapshot has no record of
    contested: list[tuple[Kind, bytes]]  # the records in an open conflict
    holds_private: bool
    text_keys: list[bytes]  # of each node and turn in order, if asked for


class _Part(Struct, frozen=True):
    """What was found in a run of chunks."""

    counter: RecordCounter = field(default_factory=RecordCounter)
    problems: list[str] = []
    id_hashes: list[int] = []  # keeping the ids would double the time


def validate(snapshot: Snapshot, *, text_keys: bool = False) -> ValidationReport:
    """Check every chunk and record of a snapshot, and count its visible records."""
    counter, ends, nodes_whole = RecordCounter(), Endpoints(), True
    problems: list[str] = []
    for kind in KINDS:
        parts = snapshot.in_halves(snapshot.tree[kind], partial(_validate_part, kind, ends, text_keys))
        for part in parts:
            counter.absorb(part.counter)
            problems += part.problems
        if len(set().union(*(part.id_hashes for part in parts))) < sum(len(part.id_hashes) for part in parts):
            problems.append(f"two of its {kind} have the same id")
        if kind == NODES:
            ends, nodes_whole = Endpoints(frozenset(counter.live), frozenset(counter.deleted)), not problems
            counter.live = []
    # Edges to the nodes of a damaged chunk are a consequence, not a finding of their own.
    dangling = counter.dangling if nodes_whole else []
    projects = counter.projects.keys() | counter.deleted_projects.keys()
    return ValidationReport(
        counter.summary(), projects, problems, dangling, counter.contested, bool(counter.private), counter.keys
    )


def require_valid(snapshot: Snapshot, *, text_keys: bool = False) -> ValidationReport:
    """As `validate`, but raise DamagedError for the first problem."""
    found = validate(snapshot, text_keys=text_keys)
    if found.problems:
        raise DamagedError(f"{snapshot.name} is damaged: {found.problems[0]}", "`waggle fsck` lists the damage")
    return found


def _validate_part(kind: Kind, ends: Endpoints, keys: bool, snapshot: Snapshot, wanted: Sequence[Chunk]) -> _Part:
    listed, part = snapshot.tree[kind], _Part()
    start = listed.index(wanted[0]) if wanted else 0
    for number, (chunk, data) in enumerate(snapshot.read_or_none(wanted), start + 1):
        try:
            if data is None:
                raise WaggleError("it does not match its hash")
            records, run = schema.check(kind, data), chunks.ended_lines(data)
            ids = [record.id for record in records]
            _check_layout(chunk, records[0], run, ids, listed[number] if number < len(listed) else None)
        except WaggleError as error:
            part.problems.append(f"{kind} chunk {number} of {len(listed)} ({chunk.digest[:12]}): {error}")
        else:
            part.id_hashes.extend(map(hash, ids))
            part.counter.add_many(kind, records, run, ends, keys=keys)
    return part


def _check_layout(
    chunk: Chunk, first: TypedLine[Any], run: list[bytes], ids: list[str], following: Chunk | None
) -> None:
    if run != sorted(run) or (following and run[-1] >= following.first.encode()):
        raise WaggleError("its records are out of order")
    if chunk.first.encode() != canonical.encode((first.created, first.id))[:-1]:
        raise WaggleError("the index gives it the wrong first record")
    *inner, last = chunks.remainders(ids)
    overfull = chunk.size - len(run[-1]) >= chunks.FULL_BYTES
    if not all(inner) or overfull or (last and following and chunk.size < chunks.FULL_BYTES):
        raise WaggleError("it is cut in the wrong place")
