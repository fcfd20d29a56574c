-- Nodes up to `seq` have been compared with their neighbours. What is here already counts as compared.
CREATE TABLE judged (seq INTEGER NOT NULL);
INSERT INTO judged SELECT coalesce(max(seq), 0) FROM node;

-- Pairs that perhaps contradict each other. `id` is that of the edge that they would get. It holds no text.
CREATE TABLE suggestion (id TEXT PRIMARY KEY, earlier TEXT NOT NULL, later TEXT NOT NULL);
CREATE INDEX suggestion_earlier ON suggestion (earlier);
CREATE INDEX suggestion_later ON suggestion (later);

-- Finds the operation that stored a node here.
CREATE INDEX operation_change_creation ON operation_change (id) WHERE kind = 'nodes' AND old IS NULL;
