"""Time `status` and `log -n 20` after many commits, as multiples of `show` on a file.

python -m benchmarks.history [--commits 10000] [--start FILE]
"""

import argparse
import tempfile
from pathlib import Path

from abhi import memory
from benchmarks.timing import WAGGLE, medians


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=10_000)
    parser.add_argument("--start", help="a memory file to pull first")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, memory.Workspace(Path(folder, "memory.db")) as workspace:
        if options.start:
            memory.pull(workspace, options.start)
        first = memory.add(workspace, "The first fact.")
        for number in range(options.commits):
            memory.add(workspace, f"Fact number {number}.")
            memory.commit(workspace)
        memory.commit(workspace, output=Path(folder, "memory.abhi"))
        waggle = [*WAGGLE, "--db", str(workspace.db)]
        seconds = medians(
            {
                "show FILE": [*waggle, "show", str(Path(folder, "memory.abhi"))],
                "status": [*waggle, "status"],
                "log -n 20": [*waggle, "log", "-n", "20"],
                "blame": [*waggle, "blame", first.id],
            },
            runs=9,
        )
        print(f"database {workspace.store.upkeep.size() / 1e6:.0f} MB")
    for name, value in seconds.items():
        print(f"{name:10} {value:6.3f} s  {value / seconds['show FILE']:5.2f}x")


if __name__ == "__main__":
    main()
