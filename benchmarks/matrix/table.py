"""Set the results in a folder side by side as Markdown, and name what no case covers.

A figure is wall time in seconds, or in italics CPU time, where other work was running.
With --brief, the cases that cost about the same on every memory share one row for each kind of case.
"""

import argparse
import json
from collections import defaultdict
from itertools import chain
from pathlib import Path
from statistics import median

from waggle_cli import catalog
from waggle_cli.mcp import tools  # noqa: F401 (importing them registers them)
from waggle_cli.mcp.registry import TOOLS
from waggle_cli.studio.actions import ACTIONS

KINDS = {"tool": "tools", "studio": "Studio requests", "hook": "hooks"}
_GROWS_BY, _NOTICED = 2, 0.1  # a case grows if its slowest time is that many times, and seconds, above its quickest


def uncovered(cases) -> list[str]:
    offered = [
        *(name for names in catalog.SECTIONS.values() for name in names),
        *(f"tool {name}" for name in TOOLS),
        *(f"studio {name}" for name in ACTIONS),
    ]
    timed = [f"{case.removeprefix('--db second/memory.db ')} " for case in cases]
    return [name for name in offered if not any(case.startswith(f"{name} ") for case in timed)]


def heading(memory: str) -> str:
    nodes, commits, seed = map(int, memory.split("-"))
    return f"{nodes:,} nodes" + f", {commits:,} commits" * bool(commits) + f" (seed {seed})"


def seconds(value: float) -> str:
    return f"{value:.{3 if value < 0.1 else 2 if value < 1 else 1 if value < 100 else 0}f}"


def is_crowded(result: dict) -> bool:
    """Whether other work may have held it up, so that its CPU time says more than its wall time."""
    return result["other_cores_busy"] > 0.5 and result["wall"] > max(result["cpu"], _NOTICED)


def taken(result: dict) -> float:
    return result["cpu"] if is_crowded(result) else result["wall"]


def cell(result: dict | None) -> str:
    if result is None or "failed" in result:
        return "not run" if result is None else "failed"
    return f"*{seconds(taken(result))}*" if is_crowded(result) else seconds(taken(result))


def is_steady(results: list[dict | None]) -> bool:
    if not all(result and "failed" not in result for result in results):
        return False
    times = list(map(taken, results))
    return max(times) <= max(_GROWS_BY * min(times), min(times) + _NOTICED)


def rows(memories: dict[str, dict], *, brief: bool):
    yield ["case", *map(heading, memories), "most MB"]
    yield ["---", *["--:"] * (len(memories) + 1)]
    steady = defaultdict(list)
    for case in dict.fromkeys(case for results in memories.values() for case in results):
        results = [results.get(case) for results in memories.values()]
        if brief and is_steady(results):
            steady[KINDS.get(case.split()[0], "commands")].append(results)
        else:
            yield [f"`{case}`", *map(cell, results), peak(results)]
    for kind, cases in steady.items():
        medians = (median(map(taken, column)) for column in zip(*cases, strict=True))
        yield [f"the median of {len(cases)} other {kind}", *map(seconds, medians), peak(list(chain(*cases)))]


def peak(results: list[dict | None]) -> str:
    return f"{max(result.get('peak_mb', 0) for result in results if result):,}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--brief", action="store_true")
    options = parser.parse_args()
    found = sorted(options.folder.glob("*/results.json"), key=lambda path: list(map(int, path.parent.name.split("-"))))
    memories = {path.parent.name: json.loads(path.read_text()) for path in found}
    for row in rows(memories, brief=options.brief):
        print(f"| {' | '.join(row)} |")
    missing = uncovered(set(chain(*memories.values())))
    print(f"\nNot covered: {', '.join(missing) or 'nothing'}")


if __name__ == "__main__":
    main()
