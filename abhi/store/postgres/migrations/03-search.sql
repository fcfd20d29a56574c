-- The search index, with the tables of the shared migration of this name. GIN finds terms, and pgvector compares bits.
CREATE TABLE search_progress (kind TEXT PRIMARY KEY, seq INTEGER NOT NULL);
INSERT INTO search_progress VALUES ('node', 0), ('turn', 0);
CREATE TABLE search_embedded (model TEXT, kind TEXT, seq INTEGER NOT NULL, PRIMARY KEY (model, kind));
CREATE TABLE search_stale (kind TEXT NOT NULL, seq INTEGER NOT NULL, rowid INTEGER PRIMARY KEY);

CREATE TABLE search_entry (
    kind TEXT NOT NULL, seq INTEGER NOT NULL, project TEXT NOT NULL, agent_id TEXT NOT NULL, session_id TEXT NOT NULL,
    begins REAL NOT NULL, ends REAL, updated REAL NOT NULL, position INTEGER NOT NULL, text_key BLOB,
    traits BLOB NOT NULL,
    PRIMARY KEY (seq, kind)
);
CREATE INDEX search_entry_order ON search_entry (kind, project, session_id, position, begins, seq, agent_id);
CREATE INDEX search_entry_time ON search_entry (kind, begins, project);
CREATE INDEX search_entry_text ON search_entry (text_key);
CREATE INDEX search_entry_ends ON search_entry (ends) WHERE ends IS NOT NULL;

CREATE TABLE search_node_terms (rowid BIGINT PRIMARY KEY, terms TEXT NOT NULL);
CREATE TABLE search_turn_terms (rowid BIGINT PRIMARY KEY, terms TEXT NOT NULL);
CREATE INDEX search_node_words ON search_node_terms USING gin (string_to_array(terms, ' ')) WITH (fastupdate = off);
CREATE INDEX search_turn_words ON search_turn_terms USING gin (string_to_array(terms, ' ')) WITH (fastupdate = off);

CREATE FUNCTION as_bits(BLOB) RETURNS varbit LANGUAGE sql IMMUTABLE RETURN ('x' || encode($1, 'hex'))::varbit;
CREATE TABLE search_sketch (
    model TEXT NOT NULL, kind TEXT NOT NULL, project TEXT NOT NULL, seq INTEGER NOT NULL, ends REAL,
    bits BLOB NOT NULL, begins REAL NOT NULL, agent_id TEXT NOT NULL, session_id TEXT NOT NULL,
    signs varbit GENERATED ALWAYS AS (as_bits(bits)) STORED,
    PRIMARY KEY (model, kind, project, seq)
);
CREATE INDEX search_sketch_record ON search_sketch (seq, kind);

CREATE FUNCTION search_record_deleted() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO search_stale (kind, seq)
    SELECT kind, seq FROM search_entry WHERE kind = TG_TABLE_NAME AND seq = old.seq;
    RETURN NULL;
END $$;
CREATE FUNCTION search_vector_changed() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO search_stale (kind, seq) SELECT kind, seq FROM search_entry WHERE text_key IN (old.key, new.key);
    RETURN NULL;
END $$;
CREATE TRIGGER search_deleted AFTER DELETE ON node FOR EACH ROW EXECUTE FUNCTION search_record_deleted();
CREATE TRIGGER search_deleted AFTER DELETE ON turn FOR EACH ROW EXECUTE FUNCTION search_record_deleted();
CREATE TRIGGER search_changed AFTER INSERT OR UPDATE OR DELETE ON vector
    FOR EACH ROW EXECUTE FUNCTION search_vector_changed();

-- SQLite's name for this, which the shared SQL uses.
CREATE FUNCTION instr(BLOB, BLOB) RETURNS int LANGUAGE sql IMMUTABLE RETURN position($2 IN $1);
