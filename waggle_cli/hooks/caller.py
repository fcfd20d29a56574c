"""What a hook can tell about the client that called it, beyond the fields of its input."""

import contextlib
import re
import subprocess
import sys
from collections.abc import Container
from pathlib import Path

from abhi.errors import WaggleError
from waggle_cli.clients import catalog
from waggle_cli.clients.client import Client, Hooks
from waggle_cli.clients.machine import Machine


def identify(configured_key: str, input_fields: Container[str]) -> tuple[Client, Hooks]:
    """The client that is calling. It may not be the one whose config holds the hook: Cursor runs Claude Code's."""
    marked = (client for client in catalog.CLIENTS if client.hooks and client.hooks.input_mark in input_fields)
    client = next(marked, None) or catalog.named(configured_key)
    if not client.hooks:
        raise WaggleError(f"Waggle has no hooks for {client.title}", "run `waggle setup --yes`")
    return client, client.hooks


def find_transcript(hooks: Hooks, session_id: str) -> Path | None:
    """A conversation's transcript, for a client that does not name it in every event."""
    if not re.fullmatch(r"[\w-]+", session_id):
        return None
    machine = Machine.current()
    for template in hooks.transcripts:
        for path in machine.paths(template.format(session=session_id)):
            if "*" not in template or path.is_file():  # a fixed place is right before the file is there
                return path
    return None


def is_headless(hooks: Hooks, process_id: int) -> bool:
    """Whether the client's process was started by a script. On Windows there is no telling."""
    if not (hooks.headless_flags and process_id) or sys.platform == "win32":
        return False
    with contextlib.suppress(OSError):
        if sys.platform == "linux":
            words = Path(f"/proc/{process_id}/cmdline").read_text(errors="replace").split("\0")
            stdin = str(Path(f"/proc/{process_id}/fd/0").readlink())
            if not stdin.startswith(("/dev/pts", "/dev/tty")) and not any(word.endswith("-acp") for word in words):
                return True  # with --acp an editor is on the other end of the pipe, and a person at the editor
        else:
            words = subprocess.run(
                ["ps", "-o", "args=", "-p", str(process_id)], capture_output=True, text=True
            ).stdout.split()
        return any(word.partition("=")[0] in hooks.headless_flags for word in words)
    return False
