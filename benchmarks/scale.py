"""Time and peak memory of each command at one size. Compare runs to see what grows faster than its job.

python -m benchmarks.scale LOAD [--copies 10] [--keep FOLDER]

LOAD is from workload.py, which cannot hold a million nodes in memory: `--copies` repeats its records under other
ids, years and texts. Needs a POSIX system.
"""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from abhi import memory
from abhi.file import schema3
from abhi.file.outgoing import Outgoing
from abhi.model.kinds import KINDS
from abhi.snapshot import patching
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.snapshot.survey import sound_survey
from abhi.snapshot.vectors import Model
from abhi.verbs.sources import opened
from benchmarks.timing import WAGGLE

_UUID_VERSION = re.compile(rb"(-[0-9a-f]{4}-)4(?=[0-9a-f]{3}-)")


class NoiseVectors:
    def models(self):
        return [Model("all-MiniLM-L6-v2", 384)]

    def get(self, model, keys):
        return [hashlib.shake_128(key).digest(model.dim) for key in keys]


def multiply(source: Path, target: Path, copies: int) -> None:
    with opened(memory.Workspace()) as sources:
        original, tree, frames = sources.open(source).snapshot(), {}, {}

        def copied(kind):
            for copy in range(copies):
                for _, data in original.read(kind):
                    data = _UUID_VERSION.sub(rb"\g<1>%x" % copy, data).replace(b'["2026-', b'["%d-' % (2011 + copy))
                    for field in (b'"content":"', b'"transcript_text":"'):
                        data = data.replace(field, field + b"%x " % copy)
                    yield from sorted(data.split(b"\n")[:-1])

        for kind in KINDS:
            tree[kind] = patching.build_sorted(kind, copied(kind), frames, target.name)
    snapshot = Snapshot(tree, fresh=frames, vectors=NoiseVectors())
    found = sound_survey(snapshot, text_keys=True)
    outgoing = Outgoing(
        snapshot=snapshot,
        summary=found.summary,
        text_keys=found.text_keys,
        view=View(),
        commit=None,
        complete=True,
        weak_edges_below=0,
    )
    with target.open("wb") as stream:
        schema3.write(stream, outgoing)


def measure(folder: Path, words: str) -> None:
    env = os.environ | {"WAGGLE_DB_PATH": str(folder / "store" / "memory.db")}
    start = time.perf_counter()
    process = subprocess.Popen([*WAGGLE, *words.split()], cwd=folder, env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    print(f"{time.perf_counter() - start:8.2f} s {usage.ru_maxrss / 1024:6.0f} MB  {words}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("load", type=Path)
    parser.add_argument("--copies", type=int, default=1, choices=range(1, 17))
    parser.add_argument("--keep", type=Path, help="keep the files here, and reuse them")
    options = parser.parse_args()
    word = json.loads((options.load / "expected.json").read_text())["rare_word"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for name in ("base.abhi", "left.abhi", "right.abhi"):
            if not (folder / name).exists():
                with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
                    pool.submit(multiply, options.load / name, folder / name, options.copies).result()
        shutil.rmtree(folder / "store", ignore_errors=True)
        for name in ("merged.abhi", "out.abhi"):
            (folder / name).unlink(missing_ok=True)
        for words in (
            "show base.abhi",
            "diff base.abhi left.abhi",
            f"grep {word} base.abhi",
            "fsck base.abhi",
            "merge left.abhi right.abhi --base base.abhi -o merged.abhi",
            "pull base.abhi",
            "restore left.abhi",
            "commit",
            "pull right.abhi --base base.abhi",
            "commit -o out.abhi",
            "add Remembered --project project-0",
            "status",
            "diff",
            "commit",
            "log -n 20",
            "undo",
            "conflicts",
            "stats",
            "show",
        ):
            measure(folder, words)


if __name__ == "__main__":
    main()
