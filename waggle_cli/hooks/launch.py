"""Running a hook within its time limit.

The work happens in a process of its own, because a lock or native code can hold a thread for longer than the limit.
That process outlives the hook, so what it was storing is still stored.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import NamedTuple

from abhi.errors import WaggleError
from waggle_cli.hooks import failures

RECALLING = ("session-start", "subagent-start", "user-prompt-submit")
_UNAWAITED = ("interrupt", "session-end")  # clients allow them about a second, and ignore their answer
HOOKS = (*RECALLING, "stop", "pre-compact", *_UNAWAITED)
_WAIT_SECONDS = 4.0  # of 5; starting and ending this process take the rest


class HookCall(NamedTuple):
    """What a hook's command line says."""

    hook: str
    client: str = "claude-code"  # whose config holds the command
    via: str = "setup"  # what put it there; "plugin" for a plugin or an extension
    client_process: int = 0


def run(call: HookCall, assignments: Sequence[str], db: str | None) -> None:
    """Hand standard input to a worker, and print its answer if that comes in time."""
    hook = call.hook if call.hook in HOOKS else "hook"
    with failures.recorded(hook):
        if call.hook not in HOOKS:
            raise WaggleError(f"`waggle hook` takes one of {', '.join(HOOKS)}", "run `waggle setup --yes`")
        worker = subprocess.Popen(
            # -P: the working folder is someone's project, whose modules must not be imported.
            [sys.executable, "-P", "-m", "waggle_cli.hooks.worker", *map(str, call)],
            env=os.environ | _settings(assignments) | ({"WAGGLE_DB_PATH": db} if db else {}),
            stdin=subprocess.DEVNULL if sys.stdin is None or sys.stdin.isatty() else None,
            stdout=subprocess.DEVNULL if hook in _UNAWAITED else subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        if hook in _UNAWAITED:
            return
        answer = _answer(worker)
        if answer is None and hook in RECALLING:
            raise WaggleError(f"no memory was ready within {_WAIT_SECONDS:g} s", "run `waggle doctor --fix`")
        if answer is not None and not answer.endswith(b"\n"):
            raise WaggleError("its process ended without an answer", "run `waggle doctor --fix`")
        sys.stdout.buffer.write((answer or b"").lstrip())
        sys.stdout.buffer.flush()


def _settings(assignments: Sequence[str]) -> dict[str, str]:
    parts = [assignment.partition("=") for assignment in assignments]
    if not all(name.startswith("WAGGLE_") and equals for name, equals, _ in parts):
        raise WaggleError("--set takes WAGGLE_NAME=VALUE", "run `waggle setup --yes`")
    return {name: value for name, _, value in parts}


def _answer(worker: "subprocess.Popen[bytes]") -> bytes | None:
    """What the worker wrote before it closed its output, or None if it has not yet."""
    pipe, answers = worker.stdout, []
    assert pipe
    reader = threading.Thread(target=lambda: answers.append(pipe.read()), daemon=True)
    reader.start()
    reader.join(_WAIT_SECONDS)
    return answers[0] if answers else None
