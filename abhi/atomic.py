"""Writing a file so that its path holds the whole old content or the whole new content, never a part."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from abhi.errors import WaggleError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file of mode 0600 that takes the place of `path` if the block ends well."""
    target = path.resolve()  # a symbolic link keeps pointing at the file
    new_folders = [folder for folder in target.parents if not os.path.lexists(folder)]
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=".waggle-", suffix=".tmp")
        try:
            with open(name, "wb", opener=lambda *_: descriptor) as stream:  # so that `stream.name` is its path
                yield stream
                stream.flush()
                os.fsync(descriptor)
            Path(name).replace(target)
        except BaseException:
            Path(name).unlink(missing_ok=True)
            with suppress(OSError):  # another process may be using them by now
                for folder in new_folders:
                    folder.rmdir()
            raise
        _sync_folder(target.parent)
    except OSError as error:
        raise WaggleError(f"cannot write {path}: {error.strerror}", "check the folder and its free space") from error


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder, and journals the rename itself
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
