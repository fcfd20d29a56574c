"""A store that tests and benchmarks of search fill directly, with the ids and times that they choose."""

import tempfile
from pathlib import Path

import numpy as np

from abhi.model import line as lines
from abhi.model.kinds import EDGES, NODES, TURNS, time_field
from abhi.model.record import new_stamp, tombstone
from abhi.model.visible import visible_records
from abhi.recall.index import Scope
from abhi.recall.search import search
from abhi.snapshot.changes import Change
from abhi.snapshot.vectors import Model, quantise, text_key
from abhi.workspace.open_database import open_store

KINDS = {"node": NODES, "turn": TURNS, "edge": EDGES}
WHEN = "2026-01-05T09:00:00+00:00"


class Store:
    def __init__(self, path=None):
        if path is None:
            self.folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            path = Path(self.folder.name) / "memory.db"
        self.real = open_store(Path(path), "local-default", "tester")
        self.db, self.writing, self.catch_up = self.real.db, self.real.writing, self.real.indexing.catch_up
        self.db.run("PRAGMA synchronous = OFF")
        self.index = self.real.indexing.index()

    def write(self, kind, id, fields):
        line = lines.fresh(fields.pop(time_field(kind), WHEN), id, lines.sparse(kind, fields))
        with self.writing():
            self.real.graph.write({kind: {id: Change(self.real.graph.lines(kind, [id]).get(id), line)}})

    def node(self, id, content, **more):
        self.write(NODES, id, {"content": content} | more)

    def turn(self, id, text, **more):
        self.write(TURNS, id, {"transcript_text": text} | more)

    def talk(self, session, *texts, **more):
        for number, text in enumerate(texts):
            role = ("user", "assistant")[number % 2]
            self.turn(f"{session}{number}", text, session_id=session, turn_index=number, role=role, **more)

    def edge(self, source, target, relationship="depends_on", weight=1.0):
        ends = {"source_id": source, "target_id": target}
        self.write(EDGES, f"{source}>{target}", {"relationship": relationship, "weight": weight} | ends)

    def delete(self, table, id):
        line = self.real.graph.lines(KINDS[table], [id])[id]
        deleted = lines.encode(tombstone(lines.decode(line), new_stamp("tester")))
        with self.writing():
            self.real.graph.write({KINDS[table]: {id: Change(line, deleted)}})

    def vector(self, model, text, values):
        self.real.vectors.put(Model(model, len(values)), {text_key(text): quantise(np.array([values]))[0]})

    def embed(self, embedder):
        graph = self.real.graph
        texts = [
            record.text
            for kind in (NODES, TURNS)
            for line in graph.all_lines(kind)
            for record in visible_records(kind, line)
        ]
        with self.writing():
            for text, values in zip(texts, embedder.embed(texts), strict=True):
                self.vector(embedder.model, text, values)

    def search(self, text, scope=None, **options):
        self.catch_up()
        return search(self.index, text, Scope(**scope or {}), **options)

    def nodes(self, *args, **options):
        return [hit.id for hit in self.search(*args, **options).nodes]

    def turns(self, *args, **options):
        return [hit.id for hit in self.search(*args, **options).turns]
