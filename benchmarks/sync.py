"""What a sync of ten new nodes costs in a small and a large memory: python -m benchmarks.sync SMALL LARGE [PROJECT]

SMALL and LARGE are memory files. With PROJECT, the remote holds only that project of both machines' memory.
Syncs are whole processes, through an encrypted folder, and the sizes take turns.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from abhi import memory

ROUNDS = 7


def waggle(db, *arguments):
    """The command's result, and the seconds that it took."""
    command = [sys.executable, "-m", "waggle_cli", *map(str, arguments), "--db", str(db), "--json"]
    started = time.perf_counter()
    done = subprocess.run(command, env=os.environ | {"WAGGLE_PASSPHRASE": "tide pool"}, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return json.loads(done.stdout), time.perf_counter() - started


def set_up(source, folder, project):
    """Two machines that are in sync. Returns the bytes on the remote."""
    waggle(folder / "one.db", "pull", source, "--project", "*")
    waggle(folder / "one.db", "remote", "init", folder / "remote", *(["--project", project] if project else []))
    pushed, pushing = waggle(folder / "one.db", "push")
    cloned, cloning = waggle(folder / "two.db", "clone", folder / "remote")
    if project:
        waggle(folder / "two.db", "pull", source, "--project", "*")
        waggle(folder / "two.db", "sync")
    files = sum(path.is_file() for path in (folder / "remote").rglob("*"))
    print(
        f"{cloned['pulled']['nodes_created']:,} nodes: {pushed['bytes_sent'] / 1e6:.1f} MB in {files} files, "
        f"first push {pushing:.1f} s, clone {cloning:.1f} s",
        flush=True,
    )
    return pushed["bytes_sent"]


def main(small, large, project=""):
    with tempfile.TemporaryDirectory() as scratch:
        folders = {"small": Path(scratch, "small"), "large": Path(scratch, "large")}
        sizes = {"small": set_up(small, folders["small"], project), "large": set_up(large, folders["large"], project)}
        seconds, moved = defaultdict(list), defaultdict(list)
        for round in range(ROUNDS):
            for size, folder in folders.items():
                with memory.Workspace(folder / "one.db") as workspace:
                    for number in range(10):
                        memory.add(
                            workspace, f"In round {round} we settled point {number} of the agenda.", project=project
                        )
                for side, db, part in (("send", "one.db", "pushed"), ("receive", "two.db", "pulled")):
                    synced, took = waggle(folder / db, "sync")
                    assert synced[part]["nodes_created"] == 10
                    seconds[side, size].append(took)
                    moved[side, size].append(synced["bytes_sent"] + synced["bytes_received"])
    for side in ("send", "receive"):
        less, more = (statistics.median(seconds[side, size]) for size in folders)
        most = max(moved[side, "large"])
        print(
            f"{side}: {less:.2f} s small, {more:.2f} s large, {more / less:.2f} times; "
            f"at most {most:,} bytes, {most / sizes['large']:.3%} of the large remote"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
