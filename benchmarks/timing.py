"""Timing whole processes."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

WAGGLE = [str(Path(sys.executable).with_name("waggle"))]


def medians(
    commands: Mapping[str, Sequence[str]], runs: int, before: Callable[[str], object] = str, **options: object
) -> dict[str, float]:
    """Median seconds of each command. Runs are interleaved, so that noise falls on all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for name in [*commands] * runs:
        before(name)
        start = time.perf_counter()
        subprocess.run(commands[name], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options)
        seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(values) for name, values in seconds.items()}
