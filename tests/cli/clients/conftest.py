import os
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from waggle_cli.commands import setup as setup_module


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A scratch home with a project as the working folder, and no client or setting of the real user in sight."""
    home = tmp_path.resolve() / "Zoé O'Hara"
    (home / "project").mkdir(parents=True)
    for name in list(os.environ):
        if name.startswith("WAGGLE_"):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "PATH"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.chdir(home / "project")
    assert Path.home() == home
    return home


@pytest.fixture(autouse=True)
def program(home, monkeypatch):
    """A stand-in for the installed program, which prints how it was called."""
    program = home / "my tools" / "bin" / ("waggle.exe" if os.name == "nt" else "waggle")
    program.parent.mkdir(parents=True)
    program.write_text('#!/bin/sh\necho "$*"\n')
    program.chmod(0o755)
    monkeypatch.setattr(sys, "argv", [str(program)])
    return program


@pytest.fixture
def write(home):
    def write(name, content):
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def run():
    def run(*arguments, command=setup_module.command, answers=None):
        quick = ["--no-run-doctor"] if command is setup_module.command else []
        result = CliRunner().invoke(command, [*quick, *arguments], input=answers, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    return run


@pytest.fixture
def files(home):
    return lambda: {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
