"""Starting a server as a client would, and asking for its tools."""

import contextlib
import os
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from abhi import __version__
from abhi.errors import WaggleError

_SECONDS = 30  # the longest that a client waits
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "doctor", "version": __version__}}


def count_tools(command: Sequence[str], settings: Mapping[str, str]) -> int:
    """Plain JSON-RPC, because the SDK's client passes over the stray output that breaks other clients."""
    env = {**os.environ, **settings, "WAGGLE_STARTUP_MODE": "fast"}  # a check must not start a download
    with tempfile.TemporaryFile() as errors:
        try:
            server = subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)
        except OSError as error:
            raise WaggleError(f"cannot start {command[0]}: {error.strerror}", "run `waggle setup --yes`") from error
        timer = threading.Timer(_SECONDS, server.kill)
        timer.start()
        try:
            _exchange(server, id=1, method="initialize", params=_HELLO)
            _exchange(server, method="notifications/initialized")
            return len(_exchange(server, id=2, method="tools/list")["tools"])
        except (OSError, ValueError, LookupError, TypeError):
            errors.seek(0)
            said = " ".join(errors.read(500).decode(errors="replace").split()) or "its output was not JSON-RPC"
            raise WaggleError(f"{command[0]} gave no handshake: {said}", "check its entry's settings") from None
        finally:
            with contextlib.suppress(OSError):
                server.communicate()
            timer.cancel()


def _exchange(server: "subprocess.Popen[bytes]", **message: Any) -> Any:
    assert server.stdin and server.stdout
    server.stdin.write(msgspec.json.encode({"jsonrpc": "2.0", **message}) + b"\n")
    server.stdin.flush()
    return msgspec.json.decode(server.stdout.readline())["result"] if "id" in message else None
