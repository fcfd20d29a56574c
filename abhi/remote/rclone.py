"""Storage that the user's rclone reaches, such as Google Drive, Dropbox, OneDrive or SFTP.

rclone keeps the credentials. It runs without a shell, and every address comes after `--`, so none is read as a flag.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from abhi.errors import WaggleError
from abhi.remote.protocol import RemoteChangedError, Span

# A name from rclone's config. It has no comma and is not empty, since either would let an address set rclone's options.
_ADDRESS = re.compile(r"rclone:(?P<name>[\w.+@](?:[\w.+@ -]*[\w.+@-])?):(?P<path>[^\x00-\x1f\ud800-\udfff]*)", re.I)
_NOT_FOUND = (3, 4)  # rclone's exit codes for a missing folder and a missing file
# These would make rclone write nothing, prompt, or print among the data. A flag set to false does not outrank them.
_UNSET = ("RCLONE_DRY_RUN", "RCLONE_INTERACTIVE", "RCLONE_PROGRESS")
_LONGEST_CAUSE = 300


class _Entry(msgspec.Struct, rename="pascal"):
    name: str
    size: int


def checked_address(url: str) -> str:
    """Return `rclone:NAME:PATH` in its one spelling."""
    match = _ADDRESS.fullmatch(url.strip())
    if not match or {".", ".."} & set(match["path"].split("/")):  # not repeating it: it may hold a password
        raise WaggleError(
            "that is not the address of an rclone remote",
            "write rclone:NAME:PATH, with a name from `rclone listremotes`, and no folder called . or ..",
        )
    return f"rclone:{match['name']}:{match['path'].rstrip('/') or match['path'][:1]}"


class RcloneBackend:
    def __init__(self, url: str) -> None:
        self._url = checked_address(url)

    def files(self, folder: str) -> dict[str, int]:
        listed = self._run("list", ["lsjson", "--files-only", "--no-modtime", "--no-mimetype"], self.place(folder))
        entries = msgspec.json.decode(listed or b"[]", type=list[_Entry])
        # rclone and sync tools give such names to the files that they are still writing.
        return {one.name: one.size for one in entries if not (one.name[:1] == "." or one.name.endswith(".partial"))}

    def read(self, path: str, spans: Sequence[Span]) -> list[bytes]:
        """Fetch one range that covers all the spans, since each request is a process."""
        first, end = min(start for start, _ in spans), max(start + length for start, length in spans)
        data = self._run("read", ["cat", f"--offset={first}", f"--count={end - first}"], self.place(path))
        if data is None or len(data) != end - first:  # a bucket's missing file reads as an empty folder
            raise RemoteChangedError(f"files keep vanishing from {self._url}", "try again")
        return [data[start - first : start - first + length] for start, length in spans]

    def write(self, path: str, data: bytes) -> None:
        """Upload from a file, which rclone can retry, check, and move into place whole. It cannot from a pipe."""
        try:
            with tempfile.TemporaryDirectory(prefix="waggle-") as folder:
                (staged := Path(folder, "upload")).write_bytes(data)
                done = self._run("write to", ["copyto", "--no-check-dest"], str(staged), self.place(path))
        except OSError as error:
            raise WaggleError(f"cannot write a temporary file for {self._url}: {error.strerror}") from error
        if done is None:
            raise self._failure("write to", "its folder was not found")

    def delete(self, path: str) -> None:
        self._run("delete from", ["deletefile"], self.place(path))

    def link(self, path: str) -> str:
        """Make a link by which anyone can download the file."""
        printed = (self._run("make a link in", ["link"], self.place(path)) or b"").decode(errors="replace").strip()
        if not printed:
            raise self._failure("make a link in", "rclone gave none")
        return printed.splitlines()[-1]

    def place(self, path: str) -> str:
        """Return rclone's own address of a file or folder here."""
        root = self._url.removeprefix("rclone:")
        is_top = root.partition(":")[2] in ("", "/")
        return root + path if is_top or not path else f"{root}/{path}"

    def _run(self, action: str, command: list[str], *places: str) -> bytes | None:
        """Return what rclone printed, or None if the file or folder does not exist."""
        done = subprocess.run(
            [_program(), *command, "--ask-password=false", "--", *places],
            env={name: value for name, value in os.environ.items() if name not in _UNSET},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd=Path.home() if Path.home().is_dir() else None,  # where a relative path on a local back end starts
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        if done.returncode in _NOT_FOUND:
            return None
        if done.returncode:
            last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            cause = re.sub(r"^[\d/: ]+[A-Z]+ ?: ", "", last_line)[-_LONGEST_CAUSE:]  # less its time and level
            raise self._failure(action, cause or f"rclone exited with {done.returncode}")
        return done.stdout

    def _failure(self, action: str, cause: str) -> WaggleError:
        return WaggleError(f"cannot {action} {self._url}: {cause}", "check the network, and `rclone config`")


def _program() -> str:
    """Find rclone on PATH. Windows would look in the working folder first, which is someone's project."""
    name = "rclone.exe" if sys.platform == "win32" else "rclone"
    for path in (Path(folder, name) for folder in os.get_exec_path()):
        if path.is_absolute() and os.access(path, os.X_OK) and path.is_file():
            return str(path)
    raise WaggleError("rclone is not on PATH", "install it from https://rclone.org, and run `rclone config`")
