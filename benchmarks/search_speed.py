"""Time warm searches against a bare sqlite-vec float32 scan of the nodes' vectors, in one run.

    PYTHONPATH=.:tests python benchmarks/search_speed.py FOLDER [NODES]

The store has NODES nodes, twice as many edges and half as many turns, in eight projects. Words follow Zipf's law
and vectors are random, so this says nothing about what is found. FOLDER keeps the databases for the next run.
"""

import itertools
import random
import statistics
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import apsw
import numpy as np
import sqlite_vec
from search_store import Store

from abhi.recall.embedding import DEFAULT_MODEL, load_embedder

ROUNDS = 21
START = datetime(2026, 1, 5, tzinfo=UTC)
chance = random.Random(1)
SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvwz" for vowel in "aeiou"]
WORDS = ["".join(chance.choices(SYLLABLES, k=2 + rank % 3)) for rank in range(20_000)]
FREQUENCIES = list(itertools.accumulate(1 / rank for rank in range(1, 20_001)))


def text(low, high):
    return " ".join(chance.choices(WORDS, cum_weights=FREQUENCIES, k=chance.randint(low, high)))


def fill(store, bare, nodes):
    vectors = np.random.default_rng(1)
    bare.execute("CREATE VIRTUAL TABLE bare USING vec0 (vector float[384])")
    with store.writing(), bare:
        for number in range(nodes):
            scope = {"project": f"project-{number // 100 % 8}", "session_id": f"session-{number // 100}"}
            when = (START + timedelta(minutes=5 * number)).isoformat()
            content, vector = text(10, 45), vectors.standard_normal(384, dtype=np.float32)
            store.node(f"n{number}", content, created_at=when, **scope)
            store.vector(DEFAULT_MODEL, content, vector)
            bare.execute("INSERT INTO bare (vector) VALUES (?)", (vector.tobytes(),))
            for _ in range(2):
                store.edge(f"n{number}", f"n{chance.randint(0, number)}")
            if number % 2:
                said = text(20, 160)
                store.turn(f"t{number}", said, observed_at=when, turn_index=number, **scope)
                store.vector(DEFAULT_MODEL, said, vectors.standard_normal(384))


def timed(function, *args, **options):
    start = time.perf_counter()
    function(*args, **options)
    return time.perf_counter() - start


def main(folder, nodes):
    folder.mkdir(parents=True, exist_ok=True)
    store, bare = Store(folder / "store.db"), apsw.Connection(str(folder / "bare.db"))
    bare.enable_load_extension(True)
    bare.load_extension(sqlite_vec.loadable_path())
    if not bare.table_exists(None, "bare"):
        fill(store, bare, nodes)
    print(f"indexing: {timed(store.catch_up):.1f} s")
    embedder = load_embedder(threads=1)
    probe = embedder.embed(["probe"])[0].tobytes()

    def scan():
        bare.execute("SELECT rowid FROM bare WHERE vector MATCH ? AND k = 10", (probe,)).fetchall()

    cases = {
        "all projects": (lambda: text(4, 12), {}, {}),
        "one project": (lambda: text(4, 12), {"projects": ("project-3",)}, {}),
        "with a date": (lambda: text(4, 12) + " in March", {}, {}),
        "connected, two hops": (lambda: text(4, 12), {}, {"profile": "connected", "depth": 2}),
        "as of the first week": (lambda: text(4, 12), {"as_of": START + timedelta(7)}, {}),
        "100 words": (lambda: text(100, 100), {"projects": ("project-3",)}, {}),
    }
    for name, (question, scope, options) in cases.items():
        pairs = [
            (timed(store.search, question(), scope, embedder=embedder, **options), timed(scan)) for _ in range(ROUNDS)
        ]
        ours, theirs = (statistics.median(times) for times in zip(*pairs, strict=True))
        print(f"{name}: {1000 * ours:.0f} ms, {ours / theirs:.2f} of the scan's {1000 * theirs:.0f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 100_000)
