-- Recall leaves the sentences of deleted nodes out of the turns that it quotes.
CREATE INDEX node_deleted_session ON node (session_id) WHERE NOT live;
