"""How well the judge tells contradictions from look-alikes.

    python -m benchmarks.contradictions [PAIRS.tsv] [--errors] [--beam FILE] [--transcripts FOLDER] [--speed NODES]

A line of PAIRS is `contradiction` or `compatible`, the earlier statement and the later one, between tabs.
"""

import argparse
import gzip
import itertools
import json
import random
import re
import tempfile
import time
from pathlib import Path

import numpy as np

from abhi import memory
from abhi.contradictions.cross_encoder import load_cross_encoder
from abhi.contradictions.judge import Judge, Judgement
from abhi.contradictions.statement import statements
from abhi.model.kinds import NODES
from abhi.recall.embedding import load_embedder
from abhi.recall.hub import CROSS_ENCODER
from abhi.snapshot.vectors import Model, quantise, text_key
from abhi.verbs.exchange.suggestions import list_suggestions
from abhi.workspace.draft import editing
from abhi.workspace.node_edits import new_fields
from abhi.workspace.reindex import embed_missing, find_contradictions
from training.contradiction_pairs import plain, topics

TEST = Path(__file__).parent.parent / "training" / "contradictions" / "test.tsv"


def share(name: str, found: list[bool]) -> None:
    print(f"{name}: {sum(found)} of {len(found)} ({sum(found) / max(len(found), 1):.1%})")


def is_raised(judgement: Judgement) -> bool:
    return judgement.is_conflict or judgement.verdict == "doubtful"


def measure_pairs(judge: Judge, path: Path, *, errors: bool) -> None:
    rows = [line.split("\t") for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    judged = list(zip(rows, judge.judge_all([(first, second) for _, first, second in rows]), strict=True))
    clashes, others = ([one for row, one in judged if row[0] == label] for label in ("contradiction", "compatible"))
    share("contradictions that become conflicts", [one.is_conflict for one in clashes])
    share("contradictions that become conflicts or suggestions", list(map(is_raised, clashes)))
    share("look-alikes that become conflicts", [one.is_conflict for one in others])
    share("look-alikes that hide a statement", [one.is_certain for one in others])
    share("look-alikes that become suggestions", [one.verdict == "doubtful" for one in others])
    share("contradictions that are certain", [one.is_certain for one in clashes])
    for (label, first, second), one in judged if errors else ():
        if one.is_conflict != (label == "contradiction"):
            print(label, one.verdict, first, second, one.reason, sep=" | ")


def measure_beam(judge: Judge, path: Path) -> None:
    """Judge the sentences that BEAM's questions rest on. They are long and chatty, and were not extracted first.

    A contradiction is the sentence nearest to the question from each message of its evidence. An update is that
    sentence of its last message, against the three nearest that the user said before.
    """
    embedder, found = load_embedder(), {"contradiction_resolution": [], "knowledge_update": []}
    for conversation in json.loads(gzip.decompress(path.read_bytes())):
        said = [
            (message["id"], sentence)
            for message in conversation["messages"]
            if message["role"] == "user"
            for sentence in re.split(r"(?<=[.!?])\s+|,? (?:so|but|can you|and I) ", message["content"].split("```")[0])
            if statements(sentence)
        ]
        for question in (one for one in conversation["questions"] if one["kind"] in found):
            words = set(re.findall(r"\w{4,}", question["question"].lower()))
            near = [(id, text) for id, text in said if words.intersection(re.findall(r"\w+", text.lower()))]
            near = sorted(
                near, key=lambda one: (one[0] not in question["evidence"], -sum(map(one[1].lower().count, words)))
            )
            asked, *vectors = embedder.embed([question["question"], *(text for _, text in near[:40])])
            ranked = [near[place] for place in np.argsort([-asked @ vector for vector in vectors])]
            last = max(question["evidence"], default=0)
            later = [text for id, text in ranked if id == last][:1]
            if question["kind"] == "knowledge_update":
                earlier = [text for id, text in ranked if id < last][:3]
            else:
                earlier = [text for id, text in ranked if id == min(question["evidence"]) and text not in later][:1]
            found[question["kind"]].append(judge.judge_all(list(itertools.product(earlier, later))))
    for kind, judged in found.items():
        share(f"BEAM {kind}, conflicts", [any(one.is_conflict for one in some) for some in judged])
        share(f"BEAM {kind}, conflicts or suggestions", [any(map(is_raised, some)) for some in judged])


def measure_transcripts(folder: Path) -> None:
    """Import real transcripts into one project, and list what is raised, for a reader to call true or false."""
    with tempfile.TemporaryDirectory() as scratch, memory.Workspace(Path(scratch, "memory.db")) as workspace:
        memory.import_paths(workspace, [folder], project="real")
        conflicts = memory.list_conflicts(workspace, include_resolved=True)
        for conflict in conflicts:
            texts = (repr(side.values["content"]) for side in conflict.sides)
            print("replaced" if conflict.resolved else "conflict", *texts, conflict.reason, sep=" | ")
        types = workspace.store.graph.tally(NODES, "node_type")
        count = sum(types.values()) - types.get("work", 0)
        print(f"{count} statements: {len(conflicts)} conflicts, {len(list_suggestions(workspace))} suggestions")


def measure_speed(size: int, new: int = 1000) -> None:
    """CPU time to judge new nodes against many, beside the time to embed them.

    The new texts are training statements. The old nodes are their rivals and look-alikes, each many times under a
    number, with its vector and a little noise. So every new node has near neighbours that are hard to tell from it.
    """
    chance = random.Random(0)
    written = [[plain(text) for _, text in cells] for cells in topics()]
    texts = chance.sample(sorted({text for topic in written for text in topic[1:]}), new)
    known = sorted({topic[0] for topic in written} - set(texts))
    with tempfile.TemporaryDirectory() as scratch, memory.Workspace(Path(scratch, "memory.db")) as workspace:
        store, embedder = workspace.store, load_embedder(threads=1)
        workspace.model.embedder, workspace.model.wait = embedder, lambda _=None: embedder
        old = [f"{known[number % len(known)]} ({number})" for number in range(size)]
        vectors = np.resize(embedder.embed(known), (size, embedder.dim))
        vectors = quantise(vectors + np.random.default_rng(0).normal(0, 0.03, vectors.shape).astype(np.float32))
        for batch in (old, texts):
            with editing(workspace, "add") as draft:
                for text in batch:
                    draft.create(NODES, new_fields(text))
                if batch is old:
                    store.vectors.put(
                        Model(embedder.model, embedder.dim), dict(zip(map(text_key, old), vectors, strict=True))
                    )
                    store.judging.advance(size)
            store.indexing.catch_up()
        started = time.process_time()
        embed_missing(workspace, embedder)
        store.indexing.catch_up()
        embedded = time.process_time()
        find_contradictions(workspace)
        judging, embedding = time.process_time() - embedded, embedded - started
    print(f"{new} nodes against {size}: embedding {embedding:.1f} s, judging {judging:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="?", type=Path, default=TEST)
    parser.add_argument("--errors", action="store_true", help="list the pairs that were misjudged")
    parser.add_argument("--first-stage", action="store_true", help="judge the pairs without the cross-encoder")
    parser.add_argument("--beam", type=Path, help="BEAM's conversations and questions, as gzipped JSON")
    parser.add_argument("--transcripts", type=Path, help="a folder of real transcripts")
    parser.add_argument("--speed", type=int, metavar="NODES", help="time 1,000 new nodes against this many")
    arguments = parser.parse_args()
    files = None if arguments.first_stage else CROSS_ENCODER.files(None, download=True)
    judge = Judge(load_embedder(), lambda: files and load_cross_encoder(*files))
    measure_pairs(judge, arguments.pairs, errors=arguments.errors)
    if arguments.beam:
        measure_beam(judge, arguments.beam)
    if arguments.transcripts:
        measure_transcripts(arguments.transcripts)
    if arguments.speed:
        measure_speed(arguments.speed)


if __name__ == "__main__":
    main()
