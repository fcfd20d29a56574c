"""Two people who share a memory file through real git. Their machines take turns in one work tree, `shop`."""

import subprocess
from pathlib import Path

import pytest

FILE = "memory.abhi"


def git(*arguments, check=True):
    done = subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8")
    assert not (check and done.returncode), done
    return done.stdout + done.stderr


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A repository without the merge driver."""
    Path("shop").mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    git("init", "-q", "-b", "main")
    git("config", "user.name", "test")
    git("config", "user.email", "test@example.com")
    git("commit", "-q", "--allow-empty", "-m", "start")


def record():
    git("add", "-A")
    git("commit", "--allow-empty", "-qm", "memory")


def save(machine, *options, **env):
    """Write the file and commit it to git. Return what Waggle printed."""
    printed = machine.run("commit", "-o", FILE, *options, **env).out
    record()
    return printed
