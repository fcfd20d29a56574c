-- Listing the latest records, or one conversation's, without reading the others. Writes mostly append to these.
CREATE INDEX node_recent ON node (updated_at, node_type) WHERE live;
CREATE INDEX node_session ON node (session_id, project) WHERE live;
-- A line starts with its record's creation time.
CREATE INDEX edge_created ON edge (substr(line, 1, 28));

-- How many rows of search_entry each owner has, so that a search counts none.
CREATE TABLE search_size (
    kind TEXT, project TEXT, agent_id TEXT, records INTEGER NOT NULL, PRIMARY KEY (kind, project, agent_id)
) WITHOUT ROWID;
INSERT INTO search_size SELECT kind, project, agent_id, count(*) FROM search_entry GROUP BY 1, 2, 3;
