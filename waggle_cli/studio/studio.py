"""What one run of Graph Studio holds between requests."""

import os
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from queue import Empty, LifoQueue

from msgspec.structs import replace

from abhi.errors import NotFoundError
from abhi.studio.clusters import Clustering, cluster
from abhi.workspace.workspace import Workspace
from waggle_cli.config import Settings


class Studio:
    def __init__(self, settings: Settings, workspace: Workspace, file_name: str | None) -> None:
        self.settings, self.file_name = settings, file_name  # a file is shown read-only
        self._clusterings: dict[str | None, Future[Clustering]] = {}  # by project
        self._first = workspace
        self._idle: LifoQueue[Workspace] = LifoQueue()
        self._one_clustering = threading.Lock()
        self._uploads = tempfile.TemporaryDirectory(prefix="waggle-studio-", ignore_cleanup_errors=True)
        self._files: dict[str, Path] = {}

    @contextmanager
    def workspace(self, passphrase: str | None = None) -> Iterator[Workspace]:
        """A workspace for one request. It never prompts at the terminal, and it forgets the passphrase."""
        try:
            workspace = self._idle.get_nowait()
        except Empty:
            workspace = self._first.for_another_thread()
        keys = replace(self._first.keys, ask=None)
        workspace.keys = replace(keys, passphrase=passphrase or keys.passphrase)
        try:
            yield workspace
        finally:
            workspace.keys = keys
            self._idle.put(workspace)

    def clustering(self, project: str | None) -> Clustering | None:
        found = self._clusterings.get(project)
        return found.result() if found and found.done() and not found.exception() else None

    def find_topics(self, project: str | None, *, again: bool) -> bool:
        """Start looking for a project's topics unless that has begun, and say whether it has ended.

        Topics are named by memory text, so they are kept here and not in the database, where a purge must reach.
        """
        if again or project not in self._clusterings:
            self._clusterings[project] = Future()
            threading.Thread(target=self._cluster, args=(project, self._clusterings[project]), daemon=True).start()
        found = self._clusterings[project]
        if found.done() and found.exception():
            self._clusterings.pop(project).result()  # report it once, and let the next call try again
        return found.done()

    def _cluster(self, project: str | None, found: Future[Clustering]) -> None:
        try:
            with self._one_clustering, self.workspace() as workspace:
                found.set_result(cluster(workspace, project))
        except Exception as error:
            found.set_exception(error)

    def new_upload(self, name: str) -> tuple[str, Path]:
        """A key for a dropped file, and where to keep it. It keeps its name, which a pull's commit mentions."""
        key = f"file:{os.urandom(8).hex()}"
        plain = "".join(letter if letter.isalnum() or letter in " .-_" else "_" for letter in name)[-60:].strip(". ")
        self._files[key] = Path(tempfile.mkdtemp(dir=self._uploads.name)) / (plain or "memory.abhi")
        return key, self._files[key]

    def upload(self, key: str) -> Path:
        if key not in self._files:
            raise NotFoundError("Graph Studio no longer has that file", "drop it again")
        return self._files[key]

    def close(self) -> None:
        self._uploads.cleanup()
        while not self._idle.empty():
            self._idle.get().close()
