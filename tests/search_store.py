"""A database with the store's tables and the search index, for tests and benchmarks of search."""

import hashlib
from importlib.resources import files

import apsw
import msgspec
import numpy as np

from abhi.recall.index import Scope
from abhi.recall.search import search
from abhi.store.search import SqliteSearchIndex
from abhi.store.search_upkeep import catch_up

COMMON = "seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, record TEXT, line BLOB, live INT"
TABLES = f"""
CREATE TABLE node ({COMMON}, project, agent_id, session_id, node_type, label, created_at, updated_at,
    valid_from, valid_to, private INT, text_key BLOB);
CREATE TABLE turn ({COMMON}, project, agent_id, session_id, turn_index, role, observed_at, text_key);
CREATE TABLE edge ({COMMON}, source_id TEXT, target_id TEXT, relationship, weight);
CREATE INDEX edge_source ON edge (source_id);
CREATE INDEX edge_target ON edge (target_id);
CREATE TABLE vector (model TEXT, key BLOB, data BLOB, UNIQUE (key, model));
"""
WHEN = "2026-01-05T09:00:00+00:00"


def fields(kind, line):
    return msgspec.json.decode(line)


def text_key(text):
    return hashlib.sha256(text.encode()).digest()[:16]


class Store:
    def __init__(self, path=":memory:"):
        self.db = apsw.Connection(str(path))
        self.db.set_busy_timeout(30_000)
        if not self.db.table_exists(None, "node"):
            self.db.pragma("journal_mode", "wal")
            self.db.execute(TABLES + (files("abhi.store") / "migrations" / "search.sql").read_text("utf-8"))
        self.db.pragma("synchronous", "normal")
        self.db.transaction_mode = "IMMEDIATE"
        self.index = SqliteSearchIndex(self.db)
        self.columns = {
            table: [row[1] for row in self.db.execute(f"PRAGMA table_info({table})")]
            for table in ("node", "turn", "edge")
        }

    def write(self, table, record, **columns):
        row = record | {"line": msgspec.json.encode(record), "live": 1} | columns
        names = self.columns[table]
        with self.db:
            self.db.execute(f"DELETE FROM {table} WHERE id = ?", (row["id"],))
            self.db.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(names))})", [row.get(n) for n in names])

    def node(self, id, content, **more):
        self.write("node", {"id": id, "content": content, "created_at": WHEN} | more, text_key=text_key(content))

    def turn(self, id, text, **more):
        self.write("turn", {"id": id, "transcript_text": text, "observed_at": WHEN} | more, text_key=text_key(text))

    def talk(self, session, *texts, **more):
        for number, text in enumerate(texts):
            role = ("user", "assistant")[number % 2]
            self.turn(f"{session}{number}", text, session_id=session, turn_index=number, role=role, **more)

    def edge(self, source, target, relationship="depends_on", weight=1.0):
        ends = {"source_id": source, "target_id": target}
        self.write("edge", {"id": f"{source}>{target}", "relationship": relationship, "weight": weight} | ends)

    def delete(self, table, id):
        self.write(table, {"id": id}, live=0)

    def vector(self, model, text, values):
        data = np.round(values * 127 / np.abs(values).max()).astype(np.int8).tobytes()
        self.db.execute("INSERT OR REPLACE INTO vector VALUES (?, ?, ?)", (model, text_key(text), data))

    def embed(self, embedder):
        lines = self.db.execute("SELECT line FROM node WHERE live UNION ALL SELECT line FROM turn WHERE live")
        records = [msgspec.json.decode(line) for (line,) in lines]
        texts = [record.get("content") or record["transcript_text"] for record in records]
        with self.db:
            for text, values in zip(texts, embedder.embed(texts), strict=True):
                self.vector(embedder.model, text, values)

    def search(self, text, scope=None, **options):
        catch_up(self.db, fields)
        return search(self.index, text, Scope(**scope or {}), **options)

    def nodes(self, *args, **options):
        return [hit.id for hit in self.search(*args, **options).nodes]

    def turns(self, *args, **options):
        return [hit.id for hit in self.search(*args, **options).turns]
