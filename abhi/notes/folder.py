"""The `.waggle` folder, on disk or in a git commit. Its files are untrusted: no link is followed, no huge file read."""

import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from abhi import git
from abhi.errors import WaggleError

NAME, NOTES, CONFIG = ".waggle", "memory", "config.toml"
NOTE_BYTES = 256 * 1024
MOST_NOTES = 100_000

_HAS_CHANGE_TIME = os.name != "nt"  # on Windows, st_ctime is the time of creation
_LINK = "it is a symbolic link"
_TOO_LARGE = f"it is larger than {NOTE_BYTES // 1024} KiB"
_SUBFOLDER = f"it is a folder, and notes are read from {NOTES}/ alone"


class Folder(ABC):
    name: str  # for messages

    @abstractmethod
    def names(self) -> list[str]:
        """The file names of the notes, and of whatever stands in their place and is refused."""

    @abstractmethod
    def read_file(self, path: str) -> bytes | None:
        """The bytes at a path inside the folder, or None if nothing is there."""

    def read(self, name: str) -> bytes:
        if not name.isprintable() or "]]" in name or "\\" in name:
            raise WaggleError("its name has a character that a note's name cannot have")
        if (data := self.read_file(f"{NOTES}/{name}")) is None:
            raise WaggleError("it has gone")
        return data

    def path_of(self, name: str) -> str:
        return f"{self.name}/{NOTES}/{name}"

    def _check_count(self, count: int) -> None:
        if count > MOST_NOTES:
            raise WaggleError(f"{self.name} holds more than {MOST_NOTES:,} notes")


def _is_listed(name: str, is_folder: bool) -> bool:
    return not name.startswith(".") and (is_folder or name[-3:].lower() == ".md")


def _printable(name: str) -> str:
    return name if name.isprintable() else name.encode("unicode_escape").decode()


@contextmanager
def _listing(folder: Path) -> Iterator[Iterator[os.DirEntry[str]]]:
    """A folder's entries. Through a descriptor, where the system has those, no `stat` walks the whole path again."""
    with ExitStack() as stack:
        opened: Path | int = folder
        if os.scandir in os.supports_fd:
            opened = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, opened)
        yield stack.enter_context(os.scandir(opened))


class DiskFolder(Folder):
    def __init__(self, path: Path, name: str = "") -> None:
        self.path, self.name = path, (name or str(path)).replace(os.sep, "/").rstrip("/")
        self._refuse_links()

    def _refuse_links(self) -> None:
        for folder in (self.path, self.path / NOTES):
            if folder.is_symlink():
                raise WaggleError(f"{folder} is a symbolic link, so its notes are not read", "make it a real folder")

    def states(self) -> dict[str, tuple[int, int, int, int]]:
        """For each name, what changes when its file does: the time of the last change, mtime, size and inode."""
        self._refuse_links()
        found = {}
        try:
            with _listing(self.path / NOTES) as listed:
                for one in listed:
                    name = one.name
                    if name[0] != "." and (name[-3:].lower() == ".md" or one.is_dir(follow_symlinks=False)):
                        try:
                            info = one.stat(follow_symlinks=False)
                        except FileNotFoundError:  # git is switching branches
                            continue
                        changed = info.st_ctime_ns if _HAS_CHANGE_TIME else info.st_mtime_ns
                        found[name if name.isprintable() else _printable(name)] = (
                            changed,
                            info.st_mtime_ns,
                            info.st_size,
                            info.st_ino,
                        )
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            raise WaggleError(f"cannot read {self.name}: {error.strerror}") from None
        self._check_count(len(found))
        return found

    def names(self) -> list[str]:
        return sorted(self.states())

    def read_file(self, path: str) -> bytes | None:
        file = self.path / path
        try:
            info = file.lstat()
            if not stat.S_ISREG(info.st_mode):
                is_link, is_folder = stat.S_ISLNK(info.st_mode), stat.S_ISDIR(info.st_mode)
                raise WaggleError(_LINK if is_link else _SUBFOLDER if is_folder else "it is not a regular file")
            if info.st_size > NOTE_BYTES:
                raise WaggleError(_TOO_LARGE)
            return file.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise WaggleError(f"it cannot be read: {error.strerror}") from None

    def write(self, notes: Mapping[str, bytes | None], config: bytes | None = None) -> None:
        """Write or delete notes. All are written aside first, so that a full disk changes none."""
        from abhi.atomic import draft_in  # a hook only reads

        files = {self.path / NOTES / name: data for name, data in notes.items()}
        files |= {self.path / CONFIG: config} if config else {}
        try:
            (self.path / NOTES).mkdir(parents=True, exist_ok=True)
            if not files:
                return
            with draft_in(self.path) as draft:
                drafts = {path: Path(f"{draft}{at}") for at, path in enumerate(files)}
                for path, data in files.items():
                    if data is not None:
                        drafts[path].write_bytes(data)
                for path, data in files.items():
                    if data is None:
                        path.unlink(missing_ok=True)
                    else:
                        drafts[path].replace(path)
        except OSError as error:
            raise WaggleError(f"cannot write {self.name}: {error.strerror}", "check its free space") from error


class GitFolder(Folder):
    """The folder as a commit has it. `tree` is git's id for it, or empty if the commit has none."""

    def __init__(self, top: Path, tree: str, name: str) -> None:
        self._top, self.name = top, name.rstrip("/")
        self._entries = {_printable(one.path): one for one in git.tree_entries(top, tree)} if tree else {}
        if NOTES in self._entries and self._entries[NOTES].is_link:
            raise WaggleError(f"{self.name}/{NOTES} is a symbolic link, so its notes are not read")

    def names(self) -> list[str]:
        inside = {path.removeprefix(f"{NOTES}/") for path in self._entries if path.startswith(f"{NOTES}/")}
        found = {name for path in inside for name, slash, _ in [path.partition("/")] if _is_listed(name, bool(slash))}
        self._check_count(len(found))
        return sorted(found)

    def read(self, name: str) -> bytes:
        entry = self._entries.get(f"{NOTES}/{name}")
        if entry is None:
            raise WaggleError(_SUBFOLDER)
        return self._notes[entry.id] if entry.id in self._notes and "\\" not in name else super().read(name)

    @cached_property
    def _notes(self) -> dict[str, bytes]:
        """Asking git for one file at a time would start a process for each."""
        wanted = filter(None, (self._entries.get(f"{NOTES}/{name}") for name in self.names()))
        return git.blobs(self._top, {one.id for one in wanted if not one.is_link and 0 <= one.size <= NOTE_BYTES})

    def read_file(self, path: str) -> bytes | None:
        if (entry := self._entries.get(path)) is None:
            return None
        if entry.is_link or not 0 <= entry.size <= NOTE_BYTES:
            raise WaggleError(_LINK if entry.is_link else _TOO_LARGE if entry.size > 0 else _SUBFOLDER)
        return git.blobs(self._top, {entry.id}).get(entry.id)


def folder_at(path: Path) -> Path | None:
    """The memory folder that a path means: one whose name ends in `.waggle`, or the `memory` in it.

    The `.waggle` in the home folder holds the user's own settings and database, and is none.
    """
    if path.name == NOTES and path.absolute().parent.name.endswith(NAME):
        path = path.parent
    if path.absolute() == Path.home() / NAME:
        return None
    return path if path.absolute().name.endswith(NAME) else None
