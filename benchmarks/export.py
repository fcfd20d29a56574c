"""What `commit -o` costs in time, memory and size: python -m benchmarks.export FILE

FILE is any memory file. Plain and encrypted exports run in turns, so that a busy machine slows them alike, and the
best run of each counts. The other cases run once. It needs `wait4`, so Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from abhi import memory

PASSPHRASE_VARIABLE = "BENCHMARK_PASSPHRASE"
BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Run(NamedTuple):
    seconds: float
    peak_bytes: int


def waggle(folder, *arguments):
    settings = {
        "WAGGLE_DB_PATH": str(folder / "memory.db"),
        "WAGGLE_KEYS_DIR": str(folder / "keys"),
        "WAGGLE_CONFIG": os.devnull,
        PASSPHRASE_VARIABLE: "tide pool",
    }
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "waggle_cli", *map(str, arguments)], env=os.environ | settings, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"waggle {arguments[0]} failed")
    return Run(time.perf_counter() - start, usage.ru_maxrss * BYTES_PER_RSS_UNIT)


def change_one_percent(workspace, round):
    """Of every thousand nodes, add seven, edit two and delete one."""
    graph = workspace.store.graph
    thousands = max(1, graph.count("nodes") // 1000)
    ids = graph.complete("nodes", "", 3 * thousands)
    with workspace.store.writing():
        for number in range(7 * thousands):
            memory.add(workspace, f"Fact {number} of round {round}.")
        for id in ids[thousands:]:
            memory.edit(workspace, id, content=f"Edited in round {round}.")
        memory.remove(workspace, *ids[:thousands])


def measure(folder, workspace, rounds):
    """Each case's runs, and the size of its file."""
    project = next(filter(None, workspace.store.graph.tally("nodes", "project")))
    repeated = {
        "plain": [],
        "passphrase": ["--encrypt", "--passphrase-env", PASSPHRASE_VARIABLE],
        "one recipient": ["--recipient", "default"],
    }
    once = {
        "one project": ["--project", project],
        "no transcripts": ["--no-transcripts"],
        "redacted": ["--redact", r"\d{3}-\d\d-\d{4}"],
        "schema 2": ["--format", "v2"],
    }
    runs, sizes, output = defaultdict(list), {}, folder / "output.abhi"
    for round, (name, options) in enumerate([*repeated.items()] * rounds + [*once.items()]):
        change_one_percent(workspace, round)
        output.unlink(missing_ok=True)
        runs[name].append(waggle(folder, "commit", "-o", output, *options))
        sizes[name] = output.stat().st_size
    return runs, sizes


def size_added_by_encryption(folder):
    plain, sealed = folder / "plain.abhi", folder / "sealed.abhi"
    waggle(folder, "commit", "-o", plain)
    waggle(folder, "commit", "-o", sealed, "--encrypt", "--passphrase-env", PASSPHRASE_VARIABLE)
    return sealed.stat().st_size / plain.stat().st_size - 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, memory.Workspace(Path(name, "memory.db")) as workspace:
        folder = Path(name)
        waggle(folder, "pull", arguments.file, "--project", "*")
        waggle(folder, "key", "new")
        first = waggle(folder, "commit", "-o", folder / "first.abhi")
        print(f"first export, which scans every record: {first.seconds:.2f} s, {first.peak_bytes / 1e6:.0f} MB")
        print(f"encryption adds {size_added_by_encryption(folder):.3%} to the size")
        runs, sizes = measure(folder, workspace, arguments.rounds)
    plain = min(runs["plain"]).seconds
    print(f"{'after a 1% change':26} seconds  against plain  peak MB  file MB")
    for case, found in runs.items():
        seconds, peak = min(found).seconds, max(run.peak_bytes for run in found)
        print(f"{case:26} {seconds:7.2f}  {seconds / plain:13.2f}  {peak / 1e6:7.0f}  {sizes[case] / 1e6:7.1f}")


if __name__ == "__main__":
    main()
