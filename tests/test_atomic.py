"""What a killed write leaves behind."""

import errno
import os
import stat
import subprocess
import sys
from pathlib import Path

from abhi.atomic import replacing

KILLED = """
import errno
import os
import stat, pathlib
from abhi.atomic import replacing
with replacing(pathlib.Path("memory.abhi")) as stream:
    stream.write(b"Dear diary.")
    stream.flush()
    os._exit(1)
"""


def test_git_never_takes_it_and_a_later_write_removes_it():
    subprocess.run(["git", "init", "-q"], check=True)
    for _ in range(2):
        subprocess.run([sys.executable, "-c", KILLED])
    old, recent = Path().glob(".waggle-*")
    assert subprocess.check_output(["git", "add", "--all", "--dry-run"]) == b""

    for path in (old, *old.iterdir()):
        os.utime(path, (0, 0))
    with replacing(Path("other.abhi")) as stream:
        stream.write(b"Other.")
    assert list(Path().glob(".waggle-*")) == [recent]  # whose writer may still be at work


def test_a_folder_that_refuses_fsync_is_written_to_all_the_same(laptop, monkeypatch):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", fsync)
    laptop.add("Kept.")
    assert "Wrote" in laptop.run("commit", "-o", "memory.abhi").out
    assert laptop.texts("memory.abhi") == ["Kept."]
