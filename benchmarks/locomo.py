#!/usr/bin/env python3
"""Measure evidence recall on LoCoMo conversations through the MCP server.

    python benchmarks/locomo.py LOCOMO.json [--waggle PATH] [--by turn|session] [--home DIR]

Each conversation becomes one project of transcript turns, loaded with `waggle pull`
and embedded with `waggle doctor --fix`. Each question goes to `query_graph` with
max_nodes=10. The score is the share of a question's evidence turns among the first
ten turns in `replay_hits` (a hit that holds two turns counts as two), averaged over
questions. Category 5 has no answer and is left out.

`--by session` asks for 200 hits and scores the first ten conversation sessions among
them, an easier measure that other memory systems publish.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import abhi_v2
from abhi_v2 import Record
from stdio_client import Server

TOP = 10


def turns(sample: Record) -> Iterator[Record]:
    talk, project = sample["conversation"], sample["sample_id"]
    for session in (key for key in talk if re.fullmatch(r"session_\d+", key)):
        start = datetime.strptime(talk[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for index, turn in enumerate(talk[session]):
            photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            yield {
                "id": f"{project}/{turn['dia_id']}", "tenant_id": "local-default", "agent_id": "",
                "project": project, "session_id": f"{project}/{session}", "turn_index": index,
                "observed_at": (start + timedelta(seconds=index)).isoformat(),
                "role": "user" if turn["speaker"] == talk["speaker_a"] else "assistant",
                "transcript_text": f"{turn['speaker']}: {turn['text']}{photo}",
                "turn_pair_id": f"{project}/{session}/{index // 2}", "content_hash": "", "metadata": {},
                "tags": [], "embedding_b64": "", "embedding_model_id": "", "embedding_dim": 0,
            }  # fmt: skip


def held_in(hit: str, known: dict[str, str]) -> list[str]:
    """The turns in a hit: the one that it equals, or those that it joins as "role: text" parts."""
    parts = [hit] if hit.strip() in known else re.split(r"(?:^|\n)(?:user|assistant): ", hit)
    return [known[part.strip()] for part in parts if part.strip() in known]


def measure(
    data: Path, waggle: str, by: str = "turn", home: Path | None = None, every: int = 1, load: str = "pull"
) -> Record:
    samples = json.loads(data.read_text(encoding="utf-8"))
    rows = [turn for sample in samples for turn in turns(sample)]
    text = {row["id"]: row["transcript_text"].strip() for row in rows}
    unit = {row["id"]: text[row["id"]] if by == "turn" else row["session_id"] for row in rows}
    limit = TOP if by == "turn" else 200
    scores, seconds = [], []
    with tempfile.TemporaryDirectory() as scratch:
        folder = home or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        env = os.environ | {
            "WAGGLE_DB_PATH": str(folder / "memory.db"), "WAGGLE_STARTUP_MODE": "strict", "HOME": str(folder),
            "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface")),
        }  # fmt: skip
        if not (folder / "memory.db").exists():
            abhi_v2.write(folder / "talks.abhi", {"transcripts": rows})
            subprocess.run([waggle, load, str(folder / "talks.abhi")], env=env, check=True, capture_output=True)
            subprocess.run([waggle, "doctor", "--fix"], env=env, check=False, capture_output=True)
        with Server([waggle, "serve"], **env) as server:
            for sample in samples:
                project = sample["sample_id"]
                known = {text[row["id"]]: unit[row["id"]] for row in rows if row["project"] == project}
                for question in sample["qa"][::every]:
                    cited = (f"{project}/{id}" for id in re.findall(r"D\d+:\d+", " ".join(question["evidence"])))
                    evidence = {unit[id] for id in cited if id in unit}
                    if question["category"] == 5 or not evidence:
                        continue
                    start = time.perf_counter()
                    result = server.call("query_graph", query=question["question"], project=project, max_nodes=limit)
                    seconds.append(time.perf_counter() - start)
                    found = (turn for hit in result["replay_hits"] for turn in held_in(hit["transcript_text"], known))
                    scores.append(len(evidence.intersection(list(dict.fromkeys(found))[:TOP])) / len(evidence))
    return {
        "questions": len(scores),
        "recall_at_10": round(statistics.mean(scores), 3),
        "median_ms": round(1000 * statistics.median(seconds), 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--waggle", default="waggle")
    parser.add_argument("--by", default="turn", choices=("turn", "session"))
    parser.add_argument("--home", type=Path, help="keep the database here and reuse it")
    parser.add_argument("--load", default="pull", help="the reference needs `import`")
    parser.add_argument("--every", type=int, default=1, help="ask every Nth question")
    print(json.dumps(measure(**vars(parser.parse_args()))))
