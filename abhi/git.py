"""What git knows about a memory file. Without git, or outside a work tree, every answer is empty."""

import os
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from abhi import canonical

DRIVER = "waggle"  # the merge driver's name, in .gitattributes and in git's configuration


class Unmerged(Struct, frozen=True):
    """The sides of a file that git could not merge. A side that lacks the file is empty."""

    base: bytes
    ours: bytes
    theirs: bytes
    reverting: bool  # `git revert` made the conflict
    time: str = ""  # of the checked-out commit


class TreeEntry(Struct, frozen=True):
    """A file of a commit."""

    path: str
    id: str
    size: int  # -1 for a submodule
    is_link: bool


class Revision(Struct, frozen=True):
    id: str
    author: str
    time: str


def work_tree_of(path: Path) -> Path | None:
    """The top folder of the git work tree that holds the file."""
    return next((folder for folder in path.resolve().parents if (folder / ".git").exists()), None)


def file_id(path: Path) -> str:
    """A fingerprint of the file's path, the same in every linked work tree of its repository."""
    path, top = path.resolve(), work_tree_of(path)
    if top and not (top / ".git").is_dir() and (common := _text(top, "rev-parse", "--git-common-dir")):
        shared = (top / common).resolve()
        path = (shared.parent if shared.name == ".git" else shared) / path.relative_to(top)
    return canonical.fingerprint("path", ascii(str(path)))


def unmerged(path: Path) -> Unmerged | None:
    """The sides that git's index holds while the file is in a conflict."""
    if not (top := work_tree_of(path)):
        return None
    entries = (entry.split() for entry in _text(top, "ls-files", "--unmerged", "--", _literal(path)).splitlines())
    blobs = {stage: _run(top, "cat-file", "blob", blob) for _, blob, stage, *_ in entries}
    if not blobs:
        return None
    reverting = bool(_text(top, "rev-parse", "--quiet", "--verify", "REVERT_HEAD"))
    time = _text(top, "show", "--no-patch", "--no-show-signature", "--format=%cI", "HEAD")
    return Unmerged(blobs.get("1", b""), blobs.get("2", b""), blobs.get("3", b""), reverting, time)


def committed(path: Path) -> bytes:
    """The file as the checked-out commit has it."""
    top = work_tree_of(path)
    return _run(top, "cat-file", "blob", f"HEAD:{path.resolve().relative_to(top).as_posix()}") if top else b""


def was_ever_committed(path: Path) -> bool:
    """Whether any commit has the file, even one of a branch that has since been deleted."""
    top = work_tree_of(path)
    return bool(top and _text(top, "rev-list", "--all", "--reflog", "--max-count=1", "--", _literal(path)))


def files_without_driver(folder: Path) -> list[str]:
    """The tracked .abhi files of the folder's work tree that git would not merge with Waggle's driver."""
    if not (top := work_tree_of(folder / ".git")):
        return []
    configured = _text(top, "config", "--get", f"merge.{DRIVER}.driver")
    covered = [f":(exclude,attr:merge={DRIVER})*.abhi"] if configured else []
    return sorted(set(filter(None, _text(top, "ls-files", "-z", "--", "*.abhi", *covered).split("\0"))))


def find_object(folder: Path, name: str) -> tuple[str, str] | None:
    """The id and the type of what git calls by this name, such as `main:.waggle`."""
    if "\n" in name or "\0" in name:
        return None
    found = _run(folder, "cat-file", "--batch-check", given=os.fsencode(name) + b"\n").decode(errors="replace").split()
    return (found[0], found[1]) if len(found) == 3 and found[2].isdigit() else None


def tree_entries(folder: Path, tree: str) -> list[TreeEntry]:
    """The files under a tree, at any depth."""
    entries = []
    for listed in filter(None, _run(folder, "ls-tree", "-r", "-l", "-z", "--full-tree", tree).split(b"\0")):
        about, _, path = listed.partition(b"\t")
        mode, _, id, size = about.decode().split()
        entries.append(TreeEntry(os.fsdecode(path), id, int(size) if size.isdigit() else -1, mode == "120000"))
    return entries


def blobs(folder: Path, ids: Collection[str]) -> dict[str, bytes]:
    """The contents of files by their ids, from one run of git."""
    output = _run(folder, "cat-file", "--batch", given="".join(f"{id}\n" for id in ids).encode()) if ids else b""
    found, at = {}, 0
    while (end := output.find(b"\n", at)) >= 0:
        id, *about = output[at:end].decode().split()
        at = end + 1
        if about[-1].isdigit():
            found[id] = output[at : at + int(about[-1])]
            at += int(about[-1]) + 1
    return found


def files_at(folder: Path, names: Collection[str]) -> dict[str, bytes]:
    """The contents of those of these `REV:PATH` that are files."""
    listed = _run(folder, "cat-file", "--batch-check", given=b"".join(os.fsencode(f"{name}\n") for name in names))
    found = zip(names, (line.split() for line in os.fsdecode(listed).split("\n")), strict=False)
    ids = {name: about[0] for name, about in found if about[1:2] == ["blob"]}
    held = blobs(folder, set(ids.values()))
    return {name: held[id] for name, id in ids.items() if id in held}


def uncommitted(top: Path, folder: str) -> list[str]:
    """The paths in a folder of the work tree that differ from the checked-out commit, or are not in it."""
    options = ("--porcelain", "-z", "--untracked-files=all", "--ignored", "--no-renames")
    listed = _text(top, "--no-optional-locks", "status", *options, "--", f":(literal){folder}")
    return sorted(entry[3:] for entry in listed.split("\0") if entry)


def merge_base(folder: Path, commit: str) -> str:
    """Where the checked-out commit forked from this one. Empty if a shallow clone cannot tell."""
    return _text(folder, "merge-base", "HEAD", commit)


def revisions(folder: Path, commit: str, path: str) -> list[Revision]:
    """The commits that changed a file, the newest first. `path` starts at the top of the work tree."""
    options = ("--format=%H%x00%aN%x00%aI", "--no-show-signature", "--topo-order")
    listed = _text(folder, "log", *options, commit, "--", f":(top,literal){path}")
    return [Revision(*line.split("\0")) for line in listed.split("\n") if line]


def _literal(path: Path) -> str:
    return f":(literal){path.resolve()}"


def _text(top: Path, *arguments: str) -> str:
    return _run(top, *arguments).decode(errors="replace").rstrip("\n")


def _run(top: Path, *arguments: str, given: bytes = b"") -> bytes:
    import subprocess

    command = ["git", "-c", "core.fsmonitor=false", *arguments]  # that setting would start a program
    try:
        done = subprocess.run(command, cwd=top, input=given, capture_output=True)
    except OSError:  # git is not installed
        return b""
    return b"" if done.returncode else done.stdout
