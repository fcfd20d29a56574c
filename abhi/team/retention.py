"""Retention: deleting what has not changed for a long time. It is off until a tenant's policy turns it on."""

from datetime import UTC, datetime, timedelta

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from abhi import times
from abhi.errors import WaggleError
from abhi.model.face import Face
from abhi.model.kinds import NODES, TURNS, Kind, time_field
from abhi.recall.index import Scope
from abhi.store.engine import Engine
from abhi.team import audit
from abhi.team.registry import LONGEST_DAYS, find_tenant
from abhi.verbs.draft import editing
from abhi.verbs.workspace import Workspace

BATCH = 1000
_RUN = "retention.pruned"


class Policy(Struct, frozen=True):
    enabled: bool = False
    days: int = 90
    interval_hours: int = 24


class Run(Struct, frozen=True):
    started_at: str
    cutoff: str
    deleted_nodes: int
    deleted_transcripts: int


def policy_of(db: Engine, tenant_id: str) -> Policy:
    find_tenant(db, tenant_id)
    return msgspec.json.decode(db.value("SELECT retention FROM tenant WHERE id = ?", (tenant_id,)) or "{}", type=Policy)


def set_policy(db: Engine, tenant_id: str, *, by: str, **changed: int | None) -> Policy:
    """Change the fields that are not None."""
    with db.transaction(write=True):
        policy = replace(policy_of(db, tenant_id), **{name: new for name, new in changed.items() if new is not None})
        if not (1 <= policy.days <= LONGEST_DAYS and 1 <= policy.interval_hours <= LONGEST_DAYS):
            raise WaggleError(f"the days and the hours of retention are each from 1 to {LONGEST_DAYS:,}")
        text = msgspec.json.encode(policy).decode()
        db.run("UPDATE tenant SET retention = ? WHERE id = ?", (text, tenant_id))
        audit.record(db, audit.Event(tenant_id, "retention.set", by, "tenant", tenant_id, detail=text))
    return policy


def claim_run(db: Engine, tenant_id: str) -> bool:
    """Whether a run is due. Of several server processes, one alone is told so."""
    policy = policy_of(db, tenant_id)
    sql = "UPDATE tenant SET retention_started_at = ? WHERE id = ? AND retention_started_at < ? RETURNING id"
    return policy.enabled and bool(db.all(sql, (times.now(), tenant_id, _ago(timedelta(hours=policy.interval_hours)))))


def prune(db: Engine, workspace: Workspace, batch_size: int = BATCH) -> Run:
    """Delete the workspace's old nodes and turns, but no pinned node and no side of a conflict.

    The deletions travel to whoever syncs. History keeps the text, as after any deletion.
    """
    tenant_id, policy = workspace.tenant, policy_of(db, workspace.tenant)
    if not policy.enabled:
        raise WaggleError(f"retention is off for {tenant_id}", "turn it on with `waggle set-retention --enabled`")
    started, cutoff, listing = times.now(), _ago(timedelta(days=policy.days)), workspace.store.listing
    candidates: dict[Kind, list[str]] = {NODES: listing.node_ids(Scope()), TURNS: listing.turn_ids(Scope())}
    deleted, operation = dict.fromkeys(candidates, 0), None
    for kind, ids in candidates.items():
        for start in range(0, len(ids), batch_size):
            with editing(workspace, "retention", continues=operation) as draft:  # judged here, so an edit saves it
                for face in draft.graph.faces(kind, ids[start : start + batch_size]).values():
                    if _has_expired(face, cutoff):
                        draft.delete(face)
                        deleted[kind] += 1
                operation = draft.operation
    run = Run(started, cutoff, deleted[NODES], deleted[TURNS])
    detail = msgspec.json.encode(run).decode()
    audit.record(db, audit.Event(tenant_id, _RUN, workspace.author, "tenant", tenant_id, detail=detail))
    return run


def runs(db: Engine, tenant_id: str, limit: int) -> list[Run]:
    find_tenant(db, tenant_id)
    return [msgspec.json.decode(event.detail, type=Run) for event in audit.events(db, tenant_id, limit, type=_RUN)]


def _has_expired(face: Face, cutoff: str) -> bool:
    row = face.row()
    if face.conflict or row["metadata"].get("pinned"):
        return False
    try:
        return times.parse(row.get("updated_at") or row[time_field(face.kind)]) < cutoff
    except WaggleError:  # a pulled record's time may be any text, and an unknown age is no reason to delete
        return False


def _ago(span: timedelta) -> str:
    return (datetime.now(UTC) - span).isoformat(timespec="microseconds")
