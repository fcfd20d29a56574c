-- A cache for listing nodes by tag, author or review. `facet` is a checksum, and `seq` that of the node's row.
CREATE TABLE node_facet (
    facet INTEGER NOT NULL, updated_at TEXT NOT NULL, seq INTEGER NOT NULL, id TEXT NOT NULL,
    PRIMARY KEY (facet, updated_at, seq)
) WITHOUT ROWID;
CREATE INDEX node_facet_node ON node_facet (id);

-- Rows up to `seq` are in node_facet.
CREATE TABLE node_facet_progress (seq INTEGER NOT NULL);
INSERT INTO node_facet_progress VALUES (0);
