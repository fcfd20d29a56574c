-- The search index: a cache derived from node, turn and vector. Its triggers use no extension.
-- `kind` is the name of the record's table, and times are seconds since the epoch.

-- Rows up to `seq` have been indexed.
CREATE TABLE search_progress (kind TEXT PRIMARY KEY, seq INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO search_progress VALUES ('node', 0), ('turn', 0);

-- Rows up to `seq` have a vector of that model.
CREATE TABLE search_embedded (model TEXT, kind TEXT, seq INTEGER NOT NULL, PRIMARY KEY (model, kind)) WITHOUT ROWID;

-- Indexed rows that were deleted, or whose vectors changed.
CREATE TABLE search_stale (kind TEXT NOT NULL, seq INTEGER NOT NULL);

CREATE TABLE search_entry (
    kind TEXT NOT NULL,
    seq INTEGER NOT NULL,
    project TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    begins REAL NOT NULL,
    ends REAL,
    updated REAL NOT NULL,
    position INTEGER NOT NULL,
    text_key BLOB,
    traits BLOB NOT NULL,
    PRIMARY KEY (kind, seq)
) WITHOUT ROWID;
CREATE INDEX search_entry_order ON search_entry (kind, project, session_id, position, begins, seq, agent_id);
CREATE INDEX search_entry_time ON search_entry (kind, begins, project);
CREATE INDEX search_entry_text ON search_entry (text_key);
CREATE INDEX search_entry_ends ON search_entry (ends) WHERE ends NOT NULL;

-- Terms arrive cut and folded, with spaces between them.
CREATE VIRTUAL TABLE search_node_terms USING fts5 (
    terms, content = '', contentless_delete = 1, detail = none, tokenize = "ascii tokenchars '+#'"
);
CREATE VIRTUAL TABLE search_turn_terms USING fts5 (
    terms, content = '', contentless_delete = 1, detail = none, tokenize = "ascii tokenchars '+#'"
);

-- The sign bits of each vector. The scope is repeated here, so that a scan reads one narrow table in order.
CREATE TABLE search_sketch (
    model TEXT NOT NULL,
    kind TEXT NOT NULL,
    project TEXT NOT NULL,
    seq INTEGER NOT NULL,
    ends REAL,
    bits BLOB NOT NULL,
    begins REAL NOT NULL,
    agent_id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    PRIMARY KEY (model, kind, project, seq)
) WITHOUT ROWID;
CREATE INDEX search_sketch_record ON search_sketch (seq, kind);

CREATE TRIGGER search_node_deleted AFTER DELETE ON node BEGIN
    INSERT INTO search_stale SELECT kind, seq FROM search_entry WHERE kind = 'node' AND seq = old.seq;
END;
CREATE TRIGGER search_turn_deleted AFTER DELETE ON turn BEGIN
    INSERT INTO search_stale SELECT kind, seq FROM search_entry WHERE kind = 'turn' AND seq = old.seq;
END;
CREATE TRIGGER search_vector_added AFTER INSERT ON vector BEGIN
    INSERT INTO search_stale SELECT kind, seq FROM search_entry WHERE text_key = new.key;
END;
CREATE TRIGGER search_vector_changed AFTER UPDATE ON vector BEGIN
    INSERT INTO search_stale SELECT kind, seq FROM search_entry WHERE text_key IN (old.key, new.key);
END;
CREATE TRIGGER search_vector_deleted AFTER DELETE ON vector BEGIN
    INSERT INTO search_stale SELECT kind, seq FROM search_entry WHERE text_key = old.key;
END;
