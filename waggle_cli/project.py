"""The project that a caller is working in: the name of its git repository."""

import re
from functools import cache
from pathlib import Path


@cache
def of_folder(folder: Path) -> str:
    """The remote's name, so that clones agree, or else the main work tree's. Empty outside a repository."""
    top = next((place for place in (folder, *folder.parents) if (place / ".git").exists()), None)
    if top is None or top == Path.home():  # a home kept in git is not one project
        return ""
    listed = _git(top, "config", "--local", "--get-regexp", r"^remote\..*\.url$")
    urls = {key: url for key, _, url in (line.partition(" ") for line in listed.splitlines())}
    if url := urls.get("remote.origin.url") or next(iter(urls.values()), ""):
        return re.split(r"[/\\:]", url.rstrip("/\\").removesuffix(".git").rstrip("/\\"))[-1]
    shared = (top / (_git(top, "rev-parse", "--git-common-dir") or ".git")).resolve()
    return shared.parent.name if shared.name == ".git" else top.name


def _git(folder: Path, *arguments: str) -> str:
    import subprocess

    try:
        done = subprocess.run(["git", *arguments], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:  # git is not installed
        return ""
    return done.stdout.decode(errors="replace").strip()
