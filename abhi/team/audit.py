"""The audit log: who did what, and how it ended. It holds no memory text and no argument of a call."""

from msgspec import Struct, field
from msgspec.structs import astuple

from abhi import times
from abhi.store.engine import Engine


class AuditEvent(Struct, frozen=True):
    tenant_id: str
    type: str
    actor_id: str
    resource_type: str
    resource_id: str
    status: str = "ok"
    detail: str = ""
    time: str = field(default_factory=times.now)


_COLUMNS = ", ".join(AuditEvent.__struct_fields__)


def record(db: Engine, event: AuditEvent) -> None:
    # Not `run`: appending needs no turn among the writers.
    db.all(f"INSERT INTO audit_event ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", astuple(event))


def events(db: Engine, tenant_id: str, limit: int, **wanted: str) -> list[AuditEvent]:
    """Return a tenant's events, newest first. Each non-empty value in `wanted` filters by that field."""
    given = {name: wanted[name] for name in AuditEvent.__struct_fields__ if wanted.get(name)} | {"tenant_id": tenant_id}
    where = " AND ".join(f"{name} = ?" for name in given)
    sql = f"SELECT {_COLUMNS} FROM audit_event WHERE {where} ORDER BY seq DESC LIMIT ?"
    return [AuditEvent(*row) for row in db.all(sql, (*given.values(), limit))]
