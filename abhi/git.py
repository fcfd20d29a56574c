"""What git knows about a memory file. Without git, or outside a work tree, every answer is empty."""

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


def _literal(path: Path) -> str:
    return f":(literal){path.resolve()}"


def _text(top: Path, *arguments: str) -> str:
    return _run(top, *arguments).decode(errors="replace").rstrip("\n")


def _run(top: Path, *arguments: str) -> bytes:
    import subprocess

    command = ["git", "-c", "core.fsmonitor=false", *arguments]  # that setting would start a program
    try:
        done = subprocess.run(command, cwd=top, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:  # git is not installed
        return b""
    return b"" if done.returncode else done.stdout
