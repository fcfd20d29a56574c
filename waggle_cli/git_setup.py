"""Telling git about the merge driver and textconv, and asking it what the driver needs to know."""

import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from abhi.errors import WaggleError

ATTRIBUTES = "*.abhi merge=waggle diff=waggle -text"
NOTE_ATTRIBUTES = "memory/*.md merge=waggle-note"  # in .waggle/.gitattributes


def install(*, everywhere: bool) -> Iterator[str]:
    """Configure git, and say what was done."""
    top = _git("rev-parse", "--show-toplevel", check=not everywhere)
    program = _program()
    for name, value in {
        "merge.waggle.name": "Waggle memory files",
        "merge.waggle.driver": f"{program.replace('%', '%%')} merge-driver -- %O %A %B %P",
        "diff.waggle.textconv": f"{program} textconv --",
        "diff.waggle.cachetextconv": "false",  # the cache would put decrypted text into the repository
        **_note_driver(),
    }.items():
        _git("config", "--global" if everywhere else "--local", name, value)
    yield f"git now merges and diffs .abhi files in {'all your repositories that ask for it' if everywhere else top}."
    if top and _add_attributes(Path(top) / ".gitattributes", ATTRIBUTES):
        yield "Added a line to .gitattributes: commit it."


def install_for_notes(folder: str) -> None:
    """Have git merge this folder's notes with Waggle's driver. A clone without the driver merges them as text."""
    for name, value in _note_driver().items():
        _git("-C", folder, "config", "--local", name, value)
    _add_attributes(Path(folder) / ".gitattributes", NOTE_ATTRIBUTES)


def _note_driver() -> dict[str, str]:
    return {
        "merge.waggle-note.name": "Waggle notes",
        "merge.waggle-note.driver": f"{_program().replace('%', '%%')} merge-note -- %O %A %B %P",
    }


def _program() -> str:
    # -P keeps the work tree off Python's path, where a cloned file could pose as one of our modules.
    return shlex.join([Path(sys.executable).as_posix(), "-P", "-m", "waggle_cli", "git"])


def merge_as_text(base: str, ours: str, theirs: str) -> int:
    """What git does without a driver. Return its exit code, which is 0 if the merge was clean."""
    return subprocess.run(
        ["git", "merge-file", "-L", "ours", "-L", "base", "-L", "theirs", "--", ours, base, theirs]
    ).returncode


def uninstall(*, everywhere: bool) -> None:
    _git("rev-parse", "--show-toplevel", check=not everywhere)
    for section in ("merge.waggle", "diff.waggle", "merge.waggle-note"):
        _git("config", "--global" if everywhere else "--local", "--remove-section", section, check=False)


def is_revert(base: str, theirs: str, path: str) -> bool:
    """Whether going from `base` to `theirs` takes a commit back.

    git does not tell a driver which command runs it. In a merge, a rebase or a cherry-pick, commits lead from the base
    to theirs. In a revert, one leads from theirs to the base.
    """
    blobs = _git("hash-object", "--no-filters", "--", base, theirs, check=False).split()
    options = ("--format=", "--raw", "--no-abbrev", "--full-history", "-m", "--no-show-signature")
    tips = ("--ignore-missing", "--all", "FETCH_HEAD")
    listed = _git("log", *options, *tips, "--", f":(literal){path}", "*.abhi", check=False)
    steps = [line.split()[2:4] for line in listed.splitlines() if line.startswith(":")]
    return blobs[::-1] in steps and blobs not in steps


def _add_attributes(path: Path, attributes: str) -> bool:
    if path.is_symlink():  # a cloned one could point at any file of the user's
        raise WaggleError(f"{path} is a symbolic link, so it was left alone", f"add this line yourself: {attributes}")
    held = path.read_bytes() if path.exists() else b""
    if attributes.encode().split() in (line.split() for line in held.removeprefix(b"\xef\xbb\xbf").splitlines()):
        return False
    newline = b"\r\n" if b"\r\n" in held else b"\n"
    with path.open("ab") as stream:
        stream.write((newline if held and not held.endswith(b"\n") else b"") + attributes.encode() + newline)
    return True


def _git(*arguments: str, check: bool = True) -> str:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8", errors="surrogateescape")
    except FileNotFoundError:
        raise WaggleError("git is not installed, or not on PATH") from None
    if check and done.returncode:
        raise WaggleError(f"git failed: {done.stderr.strip()}", "run this inside a git work tree")
    return done.stdout.rstrip("\n")
