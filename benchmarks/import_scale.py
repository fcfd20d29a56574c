"""Import generated ChatGPT exports of two sizes, one ten times the other, and compare CPU time and peak memory.

Usage: python benchmarks/import_scale.py [MEGABYTES]    (1000 by default; it needs four times that on disk; Linux)
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TOPICS = ["the cache", "my essay", "this query", "the garden", "our budget", "the parser", "a trip", "the contract"]
TOOLS = ["PostgreSQL", "Redis", "Kafka", "SQLite", "Django", "React", "Terraform", "Rust", "Figma", "Stripe"]
REQUESTS = ["Can you explain how {} works with {}?", "Rewrite {} so that it mentions {}.", "Why does {} fail on {}?"]
SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvw" for vowel in "aeiou"]
DECIDING = 0.05  # of the user's messages


def conversation(chance: random.Random, number: int, sentences: list[str]) -> dict:
    """Two to ten exchanges: a short request, at times with a decision, and a reply of some 1,500 characters."""
    mapping, parent = {}, None
    for place in range(2 * chance.randint(2, 10)):
        role = "assistant" if place % 2 else "user"
        if role == "assistant":
            text = " ".join(chance.choices(sentences, k=chance.randint(5, 35)))
        else:
            text = chance.choice(REQUESTS).format(f"{chance.choice(TOPICS)} {number}", chance.choice(TOOLS))
            if chance.random() < DECIDING:
                text = f"We decided to use {chance.choice(TOOLS)} for {chance.choice(sentences).split()[1]}. {text}"
        key = f"{number:012x}-{place:023x}"
        message = {
            "id": key,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": 1.7e9 + 600 * number + place,
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "weight": 1.0,
            "metadata": {"model_slug": "a-model"},
            "recipient": "all",
        }
        mapping[key], parent = {"id": key, "parent": parent, "children": [], "message": message}, key
    return {"id": f"chat-{number}", "title": f"Chat {number}", "mapping": mapping, "current_node": parent}


def generate(path: Path, size: int) -> None:
    chance = random.Random(1)
    words = ["".join(chance.choices(SYLLABLES, k=chance.randint(1, 4))) for _ in range(20_000)]
    sentences = [" ".join(chance.choices(words, k=12)).capitalize() + "." for _ in range(20_000)]
    with path.open("wb") as file:
        number = 0
        while file.tell() < size:
            file.write((b"," if number else b"[") + json.dumps(conversation(chance, number, sentences)).encode())
            number += 1
        file.write(b"]")


def measure(megabytes: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        export, started = Path(folder, "conversations.json"), time.perf_counter()
        generate(export, megabytes * 10**6)
        command = [sys.executable, "-m", "waggle_cli", "import", export, "--db", Path(folder, "memory.db"), "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            added = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
    seconds = usage.ru_utime + usage.ru_stime
    print(
        f"{megabytes:,} MB: {added['turns_added']:,} turns, {added['nodes_added']:,} nodes, {seconds:.1f} s of CPU, "
        f"peak {usage.ru_maxrss * 1024 / 10**6:.0f} MB, {time.perf_counter() - started:.0f} s by the clock",
        flush=True,
    )
    return seconds


if __name__ == "__main__":
    largest = int(sys.argv[1]) if sys.argv[1:] else 1000
    small, large = measure(largest // 10), measure(largest)
    print(f"ten times the input took {large / small:.1f} times the CPU time")
