-- Recall leaves the sentences of deleted nodes out of the turns that it quotes.
CREATE INDEX node_deleted_session ON node (session_id) WHERE NOT live;

-- A deleted record is private if any of its tombstones is, and not only the first.
UPDATE node SET private = TRUE WHERE NOT live AND instr(line, CAST('"private":true' AS BLOB)) > 0;
UPDATE turn SET private = TRUE WHERE NOT live AND instr(line, CAST('"private":true' AS BLOB)) > 0;
