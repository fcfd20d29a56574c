-- What `undo` takes back. `branch` and `head` are as they were before the operation.
CREATE TABLE operation (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, time TEXT NOT NULL, effect TEXT NOT NULL,
    branch TEXT NOT NULL, head TEXT, undoes INTEGER, undone BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE TABLE operation_change (operation INTEGER, kind TEXT, id TEXT, old BLOB, PRIMARY KEY (operation, kind, id));

-- Chunks in which the secret scan found nothing, under the rules that it had then.
CREATE TABLE scanned (rules TEXT, digest TEXT, PRIMARY KEY (rules, digest)) WITHOUT ROWID;
