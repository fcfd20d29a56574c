"""Time the real server: its start, warm searches and writes, each against a baseline from the same run.

    python -m benchmarks.search_speed FOLDER [NODES]

The store has NODES nodes, twice as many edges and half as many turns, in eight projects. Words follow Zipf's law
and vectors are random, so this says nothing about what is found. FOLDER keeps the databases for the next run.
"""

import itertools
import json
import random
import statistics
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import apsw
import numpy as np
import sqlite_vec

from abhi import memory
from abhi.model import line as lines
from abhi.model.kinds import EDGES, NODES, TURNS
from abhi.recall.embedding import DEFAULT_MODEL
from abhi.snapshot.changes import Change, no_changes
from abhi.snapshot.vectors import Model, quantise, text_key
from benchmarks.stdio_client import WAGGLE, Server

MINIMAL_SERVER = """
from mcp.server import MCPServer
server = MCPServer("minimal")
@server.tool()
def echo(text: str) -> str:
    return text
server.run()
"""
ROUNDS = 21
START = datetime(2026, 1, 5, tzinfo=UTC)
chance = random.Random(1)
SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvwz" for vowel in "aeiou"]
WORDS = ["".join(chance.choices(SYLLABLES, k=2 + rank % 3)) for rank in range(20_000)]
FREQUENCIES = list(itertools.accumulate(1 / rank for rank in range(1, 20_001)))


def text(low, high):
    return " ".join(chance.choices(WORDS, cum_weights=FREQUENCIES, k=chance.randint(low, high)))


def fill(store, bare, nodes):
    changes, texts = no_changes(), []

    def put(kind, id, when, **fields):
        changes[kind][id] = Change(None, lines.fresh(when, id, lines.sparse(kind, fields)))

    for number in range(nodes):
        scope = {"project": f"project-{number // 100 % 8}", "session_id": f"session-{number // 100}"}
        when = (START + timedelta(minutes=5 * number)).isoformat()
        texts.append(text(10, 45))
        put(NODES, f"n{number}", when, content=texts[-1], label=texts[-1][:20], node_type="fact", **scope)
        for relationship in ("depends_on", "relates_to"):
            ends = {"source_id": f"n{number}", "target_id": f"n{chance.randint(0, number)}"}
            put(EDGES, f"{relationship}{number}", when, relationship=relationship, **ends)
        if number % 2:
            texts.append(text(20, 160))
            put(TURNS, f"t{number}", when, transcript_text=texts[-1], turn_index=number, **scope)
    vectors = np.random.default_rng(1).standard_normal((len(texts), 384), dtype=np.float32)
    with store.writing(), bare:
        store.graph.write(changes)
        store.vectors.put(Model(DEFAULT_MODEL, 384), dict(zip(map(text_key, texts), quantise(vectors), strict=True)))
        bare.execute("CREATE VIRTUAL TABLE bare USING vec0 (vector float[384])")
        bare.executemany("INSERT INTO bare (vector) VALUES (?)", ((row.tobytes(),) for row in vectors[:nodes]))


def timed(function, *args, **options):
    start = time.perf_counter()
    function(*args, **options)
    return time.perf_counter() - start


def compare(name, ours, baseline, rounds=ROUNDS):
    """Each side returns its seconds. They take turns, so that other load falls on both."""
    pairs = [(ours(), baseline()) for _ in range(rounds)]
    our_time, their_time = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"{name}: {1000 * our_time:.1f} ms, {our_time / their_time:.2f} of {1000 * their_time:.1f} ms", flush=True)


def until_listed(command):
    start = time.perf_counter()
    with Server(command) as server:
        server.request("tools/list")
        return time.perf_counter() - start


def searches(server, bare):
    probe = np.ones(384, dtype=np.float32).tobytes()

    def scan():
        bare.execute("SELECT rowid FROM bare WHERE vector MATCH ? AND k = 10", (probe,)).fetchall()

    cases = {
        "all projects": lambda: {"query": text(4, 12)},
        "one project": lambda: {"query": text(4, 12), "project": "project-3"},
        "with a date": lambda: {"query": text(4, 12) + " in March"},
        "connected": lambda: {"query": text(4, 12), "profile": "connected"},
        "as of the first week": lambda: {"query": text(4, 12), "as_of": (START + timedelta(7)).isoformat()},
        "100 words": lambda: {"query": text(100, 100), "project": "project-3"},
    }
    for name, arguments in cases.items():
        compare(
            f"query_graph, {name}, against the scan",
            lambda arguments=arguments: timed(server.call, "query_graph", **arguments()),
            lambda: timed(scan),
        )


def main(folder, nodes):
    folder.mkdir(parents=True, exist_ok=True)
    bare = apsw.Connection(str(folder / "bare.db"))
    bare.enable_load_extension(True)
    bare.load_extension(sqlite_vec.loadable_path())
    with memory.Workspace(folder / "store.db") as workspace:
        if not bare.table_exists(None, "bare"):
            fill(workspace.store, bare, nodes)
        print(f"indexing: {timed(workspace.store.indexing.catch_up):.1f} s", flush=True)
    chance.seed()  # a second run must not store the first one's texts again
    large, empty = ([*WAGGLE, "serve", "--db", str(folder / name)] for name in ("store.db", "empty.db"))
    with Server(large, WAGGLE_STARTUP_MODE="strict") as server, Server(empty, WAGGLE_STARTUP_MODE="strict") as small:
        listed = server.request("tools/list")
        print(f"tools/list: {len(listed['tools'])} tools, {len(json.dumps(listed, separators=(',', ':'))):,} bytes")
        server.call("query_graph", query="warm")
        searches(server, bare)
        compare(
            "store_node, against an empty store",
            lambda: timed(server.call, "store_node", content=text(10, 45), project="project-3"),
            lambda: timed(small.call, "store_node", content=text(10, 45), project="project-3"),
            rounds=101,
        )
    minimal = [sys.executable, "-c", MINIMAL_SERVER]
    compare("start, against a minimal server", lambda: until_listed(large), lambda: until_listed(minimal), rounds=7)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 100_000)
