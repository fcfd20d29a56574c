"""A server's tenants and API keys, in a database of their own beside the tenants' memories."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from abhi import times
from abhi.errors import NotFoundError, WaggleError
from abhi.store.database import Database
from abhi.store.engine import Engine
from abhi.team import audit
from abhi.team.grants import Grant, check_projects
from abhi.workspace.workspace import Workspace

KEY_PREFIX = "waggle_"
LONGEST_DAYS = 36_500
_MIGRATIONS = Path(__file__).with_name("migrations")
_TENANT_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,47}")


class Tenant(Struct, frozen=True):
    tenant_id: str
    name: str
    created_at: str


class ApiKey(Struct, frozen=True, kw_only=True):
    """An API key's description, without its secret."""

    api_key_id: str
    tenant_id: str
    name: str
    read_only: bool
    admin: bool = False
    projects: tuple[str, ...]
    created_by: str
    created_at: str
    expires_at: str | None
    revoked_at: str | None = None

    @property
    def status(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= times.now() else "active"


def open_registry(workspace: Workspace) -> Engine:
    db: Engine
    if workspace.url:
        from abhi.store.postgres.connection import Connection

        db = Connection(workspace.url, "waggle")
    else:
        path = workspace.db.with_name(f"{workspace.db.stem}-server{workspace.db.suffix}")
        db = Database(path, known_by={"migration", "tenant", "api_key"})
    try:
        db.migrate(_MIGRATIONS)
    except BaseException:
        db.close()
        raise
    return db


def create_tenant(db: Engine, tenant_id: str, name: str = "", *, by: str) -> Tenant:
    """Create a tenant, unless it exists, and return it."""
    if not _TENANT_ID.fullmatch(tenant_id):
        raise WaggleError("a tenant's id is 1 to 48 ASCII letters, digits, _, . and -", "choose one such as `acme`")
    with db.transaction(write=True):
        if not has_tenant(db, tenant_id):
            db.run("INSERT INTO tenant (id, name, created_at) VALUES (?, ?, ?)", (tenant_id, name, times.now()))
            audit.record(db, audit.AuditEvent(tenant_id, "tenant.created", by, "tenant", tenant_id))
        return find_tenant(db, tenant_id)


def has_tenant(db: Engine, tenant_id: str) -> bool:
    return bool(db.value("SELECT 1 FROM tenant WHERE id = ?", (tenant_id,)))


def find_tenant(db: Engine, tenant_id: str) -> Tenant:
    for row in db.all("SELECT id, name, created_at FROM tenant WHERE id = ?", (tenant_id,)):
        return Tenant(*row)
    raise NotFoundError(f"there is no tenant called {tenant_id}", "make it with `waggle create-tenant`")


def tenant_ids(db: Engine) -> list[str]:
    return db.column("SELECT id FROM tenant ORDER BY id")


def create_key(
    db: Engine,
    tenant_id: str,
    name: str = "",
    *,
    by: str,
    read_only: bool = False,
    admin: bool = False,
    projects: Iterable[str] = (),
    expires_in_days: float = 0,
) -> tuple[ApiKey, str]:
    """Create an API key, and return it with its secret, which is not stored. With 0 days it never expires."""
    if not 0 <= expires_in_days <= LONGEST_DAYS:
        raise WaggleError(f"a key cannot expire in {expires_in_days} days", "give 0 for a key that never expires")
    if admin and read_only:
        raise WaggleError("--admin does not go with --read-only")
    ends = datetime.now(UTC) + timedelta(days=expires_in_days)
    key = ApiKey(
        api_key_id=secrets.token_hex(8),
        tenant_id=tenant_id,
        name=name,
        read_only=read_only,
        admin=admin,
        projects=tuple(sorted(set(projects))),
        created_by=by,
        created_at=times.now(),
        expires_at=ends.isoformat(timespec="microseconds") if expires_in_days else None,
    )
    check_projects(key.projects)
    secret = KEY_PREFIX + secrets.token_hex(32)
    with db.transaction(write=True):
        find_tenant(db, tenant_id)
        db.run("INSERT INTO api_key VALUES (?, ?, ?, ?)", (key.api_key_id, tenant_id, _digest(secret), _text(key)))
        audit.record(db, audit.AuditEvent(tenant_id, "api_key.created", by, "api_key", key.api_key_id))
    return key, secret


def list_keys(db: Engine, tenant_id: str) -> list[ApiKey]:
    find_tenant(db, tenant_id)
    return sorted(_keys(db, "tenant", tenant_id), key=lambda key: key.created_at)


def revoke_key(db: Engine, api_key_id: str, tenant_id: str = "", *, by: str) -> ApiKey:
    with db.transaction(write=True):
        key = next((key for key in _keys(db, "id", api_key_id) if tenant_id in ("", key.tenant_id)), None)
        if key is None:  # not repeating the id: it may be the secret, given by mistake
            raise NotFoundError("there is no key with that id", "`waggle list-api-keys` shows the ids")
        if not key.revoked_at:
            key = replace(key, revoked_at=times.now())
            db.run("UPDATE api_key SET description = ? WHERE id = ?", (_text(key), api_key_id))
            audit.record(db, audit.AuditEvent(key.tenant_id, "api_key.revoked", by, "api_key", api_key_id))
        return key


def grant_for(db: Engine, secret: str) -> Grant | None:
    """Return a secret's grant, or None if it is unknown, revoked or expired. With no cache, revoking acts at once."""
    for key in _keys(db, "digest", _digest(secret)):
        if key.status == "active":
            author = key.name or f"key {key.api_key_id}"
            return Grant(
                tenant=key.tenant_id,
                actor=key.api_key_id,
                author=author,
                writes=not key.read_only,
                admin=key.admin,
                projects=key.projects,
            )
    return None


def _keys(db: Engine, column: str, value: str | bytes) -> list[ApiKey]:
    rows = db.column(f"SELECT description FROM api_key WHERE {column} = ?", (value,))
    return [msgspec.json.decode(row, type=ApiKey) for row in rows]


def _text(key: ApiKey) -> str:
    return msgspec.json.encode(key).decode()


def _digest(secret: str) -> bytes:
    """Hash a secret for storage. It is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).digest()
