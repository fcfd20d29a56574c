-- One table for each kind of record. `line` is the record; the other columns index what readers see of it.
-- The further sides of a conflict, and the edges that join them, are rows with no line whose `record` names
-- the record that they are a face of. A write replaces the row, so `seq` only grows.
CREATE TABLE node (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, record TEXT, line BLOB,
    live BOOLEAN NOT NULL, conflict BOOLEAN NOT NULL, private BOOLEAN NOT NULL, text_key BLOB,
    project TEXT, agent_id TEXT, session_id TEXT, node_type TEXT, label TEXT,
    created_at TEXT, updated_at TEXT, valid_from TEXT, valid_to TEXT
);
CREATE INDEX node_faces ON node (record) WHERE record IS NOT NULL;
CREATE INDEX node_deleted ON node (id) WHERE NOT live;
CREATE INDEX node_conflicts ON node (id) WHERE conflict;
CREATE INDEX node_private ON node (id) WHERE private;
CREATE INDEX node_scope ON node (project, node_type, updated_at) WHERE live;

-- An edge is live when it is not deleted and both its ends are live.
CREATE TABLE edge (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, record TEXT, line BLOB,
    live BOOLEAN NOT NULL, conflict BOOLEAN NOT NULL, deleted BOOLEAN NOT NULL,
    source_id TEXT, target_id TEXT, relationship TEXT, weight REAL
);
CREATE INDEX edge_faces ON edge (record) WHERE record IS NOT NULL;
CREATE INDEX edge_hidden ON edge (id) WHERE NOT live;
CREATE INDEX edge_conflicts ON edge (id) WHERE conflict;
CREATE INDEX edge_source ON edge (source_id);
CREATE INDEX edge_target ON edge (target_id);

CREATE TABLE turn (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, record TEXT, line BLOB,
    live BOOLEAN NOT NULL, conflict BOOLEAN NOT NULL, private BOOLEAN NOT NULL, text_key BLOB,
    project TEXT, agent_id TEXT, session_id TEXT, turn_index INTEGER, role TEXT, observed_at TEXT
);
CREATE INDEX turn_faces ON turn (record) WHERE record IS NOT NULL;
CREATE INDEX turn_deleted ON turn (id) WHERE NOT live;
CREATE INDEX turn_conflicts ON turn (id) WHERE conflict;
CREATE INDEX turn_private ON turn (id) WHERE private;
CREATE INDEX turn_order ON turn (session_id, project, turn_index) WHERE live;

CREATE TABLE context_window (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, record TEXT, line BLOB, live BOOLEAN NOT NULL, conflict BOOLEAN
);
CREATE TABLE window_edge (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, record TEXT, line BLOB, live BOOLEAN NOT NULL, conflict BOOLEAN
);
CREATE TABLE repo (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, record TEXT, line BLOB, live BOOLEAN NOT NULL, conflict BOOLEAN
);

-- The records written since the last commit, each with the line that it had in that commit.
CREATE TABLE pending (kind TEXT, id TEXT, old BLOB, PRIMARY KEY (kind, id));

-- A cache. `key` is the start of the text's SHA-256, and `data` is one signed byte for each dimension.
CREATE TABLE vector (model TEXT NOT NULL, key BLOB NOT NULL, data BLOB NOT NULL, UNIQUE (key, model));
CREATE TABLE vector_model (name TEXT, dim INTEGER, PRIMARY KEY (name, dim));

-- History: chunks and tree pages as zstd frames, commits, and the names that point at commits.
CREATE TABLE object (digest TEXT NOT NULL UNIQUE, frame BLOB NOT NULL);
CREATE TABLE revision (id TEXT NOT NULL UNIQUE, body BLOB NOT NULL);
CREATE TABLE setting (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
