"""Running a hook within its time limit.

The work happens in a process of its own, because a lock or native code can hold a thread for longer than the limit.
That process outlives the hook, so what it was storing is still stored.
"""

import os
import subprocess
import sys
import threading

from abhi.errors import WaggleError
from waggle_cli.hooks import failures

RECALLING = ("session-start", "user-prompt-submit")
HOOKS = (*RECALLING, "stop", "pre-compact")
_WAIT_SECONDS = 4.0  # of 5; starting and ending this process take the rest


def run(hook: str, db: str | None) -> None:
    """Hand standard input to a worker, and print its answer if that comes in time."""
    with failures.recorded(hook if hook in HOOKS else "hook"):
        if hook not in HOOKS:
            raise WaggleError(f"`waggle hook` takes one of {', '.join(HOOKS)}", "run `waggle setup --yes`")
        worker = subprocess.Popen(
            # -P: the working folder is someone's project, whose modules must not be imported.
            [sys.executable, "-P", "-m", "waggle_cli.hooks.worker", hook],
            env=os.environ | ({"WAGGLE_DB_PATH": db} if db else {}),
            stdin=subprocess.DEVNULL if sys.stdin is None or sys.stdin.isatty() else None,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        answer = _answer(worker)
        if answer is None and hook in RECALLING:
            raise WaggleError(f"no memory was ready within {_WAIT_SECONDS:g} s", "run `waggle doctor --fix`")
        if answer is not None and not answer.endswith(b"\n"):
            raise WaggleError("its process ended without an answer", "run `waggle doctor --fix`")
        sys.stdout.buffer.write((answer or b"").lstrip())
        sys.stdout.buffer.flush()


def _answer(worker: "subprocess.Popen[bytes]") -> bytes | None:
    """What the worker wrote before it closed its output, or None if it has not yet."""
    pipe, answers = worker.stdout, []
    assert pipe
    reader = threading.Thread(target=lambda: answers.append(pipe.read()), daemon=True)
    reader.start()
    reader.join(_WAIT_SECONDS)
    return answers[0] if answers else None
