"""Time the seven verbs beside waggle-mcp 0.0.1, on schema 3 and on that program's own schema-2 files.

python -m benchmarks.reference LOAD PATH_TO_ITS_waggle-mcp      (LOAD is from workload.py)
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.timing import WAGGLE, medians


def verbs(folder: Path, word: str, load: str) -> dict[str, list[str]]:
    """In the reference's spellings, which both programs take."""
    base, left, right = (str(folder / f"{name}.abhi") for name in ("base", "left", "right"))
    return {
        "show": ["show", "--input", base],
        "diff": ["diff", base, left],
        "grep": ["grep", "--input", base, "--query-text", word],
        "fsck": ["fsck", "--input", base],
        "merge": ["merge", left, right, "--base", base, "--output", "out.abhi"],
        "commit": ["commit", "--output", "out.abhi"],
        "pull": [*load.split(), right],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("load", type=lambda text: Path(text).resolve())
    parser.add_argument("reference")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    word = json.loads((options.load / "expected.json").read_text())["rare_word"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cache = os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
        env = os.environ | {"HOME": name, "HF_HOME": cache, "WAGGLE_DB_PATH": str(folder / "store" / "memory.db")}
        for side in ("base", "left", "right"):
            subprocess.run(
                [*WAGGLE, "convert", options.load / f"{side}.abhi", "-o", folder / f"{side}.abhi"],
                check=True,
                capture_output=True,
            )
        systems = {
            "reference": ([options.reference], verbs(options.load, word, "import")),
            "schema 3": (WAGGLE, verbs(folder, word, "pull --project *")),
            "schema 2": (WAGGLE, verbs(options.load, word, "pull --project *")),
        }
        for system, (program, commands) in systems.items():  # each starts from a store that holds the base
            base = commands["show"][-1]
            subprocess.run([*program, *commands["pull"][:-1], base], env=env, check=True, capture_output=True)
            (folder / "store").rename(folder / system)

        def reset(system: str) -> None:
            shutil.rmtree(folder / "store", ignore_errors=True)
            shutil.copytree(folder / system, folder / "store")
            (folder / "out.abhi").unlink(missing_ok=True)
            os.sync()

        for verb in systems["reference"][1]:
            runs = {system: [*program, *commands[verb]] for system, (program, commands) in systems.items()}
            seconds = medians(runs, options.runs, reset, env=env, cwd=folder)
            cells = (
                f"{system} {value:7.3f} s {seconds['reference'] / value:5.1f}x" for system, value in seconds.items()
            )
            print(f"{verb:7}", *cells, sep="   ", flush=True)


if __name__ == "__main__":
    main()
