"""Writing a file so that its path holds the whole old content or the whole new content, never a part."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import BinaryIO

from abhi.errors import WaggleError

_PREFIX, _SUFFIX = ".waggle-", ".tmp"
_ABANDONED_SECONDS = 3600


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file of mode 0600 that takes the place of `path` if the block ends well."""
    target = path.resolve()  # a symbolic link keeps pointing at the file
    new_folders = [folder for folder in target.parents if not os.path.lexists(folder)]
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft_in(target.parent) as draft:
            with open(draft, "wb", opener=partial(os.open, mode=0o600)) as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            Path(draft).replace(target)
        _sync_folder(target.parent)
    except OSError as error:
        raise WaggleError(f"cannot write {path}: {error.strerror}", "check the folder and its free space") from error
    finally:
        with suppress(OSError):  # they are not empty if the file, or another process's, is there by now
            for folder in new_folders:
                folder.rmdir()


@contextmanager
def draft_in(folder: Path) -> Iterator[str]:
    """Yield a temporary path in a new folder that git ignores, so a killed process's files are never committed."""
    _sweep(folder, minute=time.monotonic() // 60)
    with tempfile.TemporaryDirectory(_SUFFIX, _PREFIX, folder, ignore_cleanup_errors=True) as scratch:
        Path(scratch, ".gitignore").write_bytes(b"*\n")
        yield str(Path(scratch, "draft"))


@lru_cache(256)
def _sweep(folder: Path, *, minute: float) -> None:
    """Remove what killed processes left. `minute` is a cache key: a vault writes many files, and needs one sweep."""
    for scratch in folder.glob(f"{_PREFIX}*{_SUFFIX}"):
        with suppress(OSError):
            if all(time.time() - one.stat().st_mtime > _ABANDONED_SECONDS for one in (scratch, *scratch.iterdir())):
                shutil.rmtree(scratch)


def _sync_folder(folder: Path) -> None:
    """Make the rename last through a power cut, where the folder allows it.

    The file is in place by now, so a refusal is no failure to write. Windows cannot open a folder, and some network
    and FUSE file systems cannot sync one.
    """
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
