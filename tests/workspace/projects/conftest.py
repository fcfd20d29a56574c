"""Real git repositories, and machines that work in them."""

import contextlib
import subprocess

import pytest


class Repositories:
    def __init__(self, root):
        self.root = root

    def git(self, folder, *arguments):
        settings = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "protocol.file.allow=always"]
        subprocess.run(["git", *settings, *map(str, arguments)], cwd=folder, check=True, capture_output=True)

    def new(self, path, url=None):
        """A repository with a history of its own."""
        folder = self.root / path
        folder.mkdir(parents=True)
        self.git(folder, "init", "-q")
        self.git(folder, "commit", "-q", "--allow-empty", "-m", f"Start {path} {url}")
        if url:
            self.git(folder, "remote", "add", "origin", url)
        return folder

    def clone(self, source, path, url=None):
        """With a `url`, it is as if it had been cloned from there."""
        self.git(self.root, "clone", "-q", source, path)
        if url:
            self.git(self.root / path, "remote", "set-url", "origin", url)
        return self.root / path


@pytest.fixture
def repos(tmp_path, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    (tmp_path / "code").mkdir()
    return Repositories((tmp_path / "code").resolve())


@pytest.fixture
def north(repos):
    return repos.new("north/backend", "git@example.com:north/backend.git")


@pytest.fixture
def south(repos):
    return repos.new("south/backend", "git@example.com:south/backend.git")


@pytest.fixture
def add_in():
    """Add a node from a folder, and return the project that it went to."""

    def add(machine, folder, text="A note.", *options):
        with contextlib.chdir(folder):
            return machine.json("add", text, *options)["project"]

    return add


@pytest.fixture
def context_in():
    def context(machine, folder, *options):
        with contextlib.chdir(folder):
            return machine.run("context", *options).out

    return context


@pytest.fixture
def contents():
    """The texts of a snapshot's nodes, by project."""

    def by_project(machine, *snapshot):
        found = {}
        for hit in machine.json("grep", "FIND nodes", *snapshot, code=None)["hits"]:
            found.setdefault(hit["project"], []).append(hit["text"])
        return {project: sorted(texts) for project, texts in found.items()}

    return by_project
