"""What a repository's notes cost: bytes in git for a commit, and time in a hook.

python benchmarks/repository.py [--notes 5000] [--runs 7]

Hooks run as real processes. Runs with and without notes take turns, so that a busy machine slows both alike.
"""

import argparse
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from abhi import memory
from abhi.workspace.reindex import catch_up
from abhi.workspace.with_notes import current_mount
from waggle_cli.hooks.launch import HookCall

SUBJECTS = ("billing", "search", "checkout", "mail", "reports", "login", "uploads", "exports", "audit", "catalogue")
VERBS = ("stores", "caches", "retries", "validates", "batches", "logs", "signs", "archives", "throttles", "indexes")
THINGS = ("orders", "invoices", "sessions", "images", "events", "tokens", "refunds", "addresses", "carts", "labels")
HOOKS = ("session-start", "user-prompt-submit")
SETTLING_SECONDS = 2.1  # until then, a changed file is read again on every call


def git(folder, *arguments):
    identity = ("-c", "user.name=Ann", "-c", "user.email=ann@example.com", "-c", "gc.auto=0")
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True).stdout


def sentence(chance):
    subject, verb, thing = (chance.choice(words) for words in (SUBJECTS, VERBS, THINGS))
    return f"The {subject}-{chance.randrange(10**4)} service {verb} its {thing} for {chance.randrange(2, 90)} days."


def make(folder, name):
    """A repository, and a workspace in it with a database of its own."""
    top = folder / name / "shop"
    top.mkdir(parents=True)
    git(top, "init", "-q", "-b", "main")
    git(top, "commit", "-q", "--allow-empty", "-m", "start")
    workspace = memory.Workspace(top.parent / "memory.db", folder=top)
    workspace.judges = False
    return top, workspace


def add_notes(top, workspace, count, chance):
    project = memory.project_of(workspace, top, record=True)
    with workspace.store.writing():
        ids = [memory.add(workspace, sentence(chance), project=project, node_type="decision").id for _ in range(count)]
    memory.repo_add(workspace, *ids)
    git(top, "add", "-A")
    git(top, "commit", "-qm", "Decide")


def packed_bytes(top):
    git(top, "repack", "-adq")
    return sum(file.stat().st_size for file in (top / ".git" / "objects" / "pack").iterdir())


def hook_seconds(top, name, model):
    """The time until a hook's worker answers, and the CPU time of its whole run, which load changes less."""
    event = {"session_id": "s", "cwd": str(top), "prompt": "How long does the billing service keep its invoices?"}
    env = os.environ | {"WAGGLE_DB_PATH": str(top.parent / "memory.db"), "WAGGLE_MODEL": model}
    command = [sys.executable, "-P", "-m", "waggle_cli.hooks.worker", *map(str, HookCall(name))]
    started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    with subprocess.Popen(command, cwd=top, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        worker.stdin.write(json.dumps(event).encode())
        worker.stdin.close()
        assert b"service" in worker.stdout.read()
        seconds = time.perf_counter() - started
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def refresh_seconds(workspace):
    """CPU time to bring the cache and its search index up to date."""
    started = time.process_time()
    current_mount(workspace).cache.indexing.catch_up()
    return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=5000)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--model", default="deterministic", help="all-MiniLM-L6-v2 is the default model")
    options, chance = parser.parse_args(), random.Random(18)
    with tempfile.TemporaryDirectory() as scratch:
        origin, author = make(Path(scratch), "author")
        memory.repo_init(author)
        add_notes(origin, author, options.notes, chance)
        sizes = [packed_bytes(origin)]
        for _ in range(3):
            add_notes(origin, author, 3, chance)
            sizes.append(packed_bytes(origin))
        print(f"a commit of three nodes adds {[b - a for a, b in pairwise(sizes)]} bytes to the pack and its index")

        bare, without = make(Path(scratch), "without")
        clone = Path(scratch, "with", "shop")
        git(scratch, "clone", "-q", origin, clone)
        git(clone, "remote", "remove", "origin")
        reader = memory.Workspace(clone.parent / "memory.db", folder=clone)
        print(f"first read of {options.notes:,} notes: {refresh_seconds(reader):.2f} s of CPU, before embedding")
        for top, workspace in ((bare, without), (clone, reader)):
            workspace.recalling = memory.Recalling(model=options.model)
            project = memory.project_of(workspace, top, record=True)
            memory.add(workspace, "The billing service keeps its invoices for ten years.", project=project)
            while not catch_up(workspace).complete:
                pass
        time.sleep(SETTLING_SECONDS)
        refresh_seconds(reader)
        for name in HOOKS:
            runs = [[hook_seconds(top, name, options.model) for top in (bare, clone)] for _ in range(options.runs)]
            wall, cpu = ([statistics.median(run[side][at] for run in runs) for side in (0, 1)] for at in (0, 1))
            print(
                f"{name}, median without and with notes: {wall[0]:.3f} and {wall[1]:.3f} s to answer; "
                f"{cpu[0]:.3f} and {cpu[1]:.3f} s of CPU in all"
            )

        print(f"nothing changed: {min(refresh_seconds(reader) for _ in range(5)):.3f} s of CPU")
        files = sorted((clone / ".waggle" / "memory").iterdir())
        for count in (3, 30, 300):
            git(clone, "switch", "-qc", f"change-{count}", "main")
            for file in files[:count]:
                file.write_text(file.read_text().replace(" days", " weeks"))
            git(clone, "commit", "-qam", "Change")
            time.sleep(SETTLING_SECONDS)
            refresh_seconds(reader)
            git(clone, "switch", "-q", "main")
            print(f"a switch that changes {count} notes: {refresh_seconds(reader):.3f} s of CPU")
        for workspace in (author, without, reader):
            workspace.close()


if __name__ == "__main__":
    main()
