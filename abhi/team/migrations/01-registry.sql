-- A server's own records, apart from every tenant's memory. None holds memory text.
CREATE TABLE tenant (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, created_at TEXT NOT NULL,
    retention TEXT, retention_started_at TEXT NOT NULL DEFAULT ''
);
-- `digest` is the SHA-256 of the key, and `description` is JSON.
CREATE TABLE api_key (id TEXT PRIMARY KEY, tenant TEXT NOT NULL, digest BLOB NOT NULL UNIQUE, description TEXT NOT NULL);
CREATE TABLE audit_event (
    seq INTEGER PRIMARY KEY, tenant_id TEXT NOT NULL, type TEXT NOT NULL, actor_id TEXT NOT NULL,
    resource_type TEXT NOT NULL, resource_id TEXT NOT NULL, status TEXT NOT NULL, detail TEXT NOT NULL, time TEXT NOT NULL
);
CREATE INDEX audit_event_order ON audit_event (tenant_id, seq);
