"""The server's background work: loading the model, and keeping the index and the vectors up to date."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from abhi.workspace.workspace import SearchTimeouts, Workspace

_ONE_STEP = SearchTimeouts(index=0, model=0, vectors=0)
_AFTER_HANDSHAKE = 1.0  # seconds; heavy imports would slow the first replies
_QUIET = 0.2  # without a call, before work starts
_LOOK_AGAIN = 30.0  # other processes write too


class BackgroundIndexer:
    """Works in short steps on a connection of its own, and stands aside while a tool runs."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace.for_another_thread()
        self._woken, self._idle, self._stopped = threading.Event(), threading.Event(), threading.Event()
        self._idle.set()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> bool:
        """Say whether all background work has ended. A model that is still loading cannot be interrupted."""
        self._stopped.set()
        self._woken.set()
        if self._thread.is_alive():
            self._thread.join(1)
        return not self._thread.is_alive() and self._workspace.model.status != "loading"

    @contextmanager
    def standing_aside(self) -> Iterator[None]:
        self._idle.clear()
        try:
            yield
        finally:
            self._idle.set()
            self._woken.set()

    def _run(self) -> None:
        with self._workspace as workspace:
            self._woken.wait(_AFTER_HANDSHAKE)
            while not self._stopped.wait(_QUIET):
                self._woken.clear()
                workspace.model.wait(0)
                was_loading = workspace.model.status == "loading"
                try:
                    self._work()
                except Exception as error:  # the next search meets the same fault, and reports it
                    logging.getLogger(__name__).warning("could not catch up: %s", error)
                self._woken.wait(0 if was_loading else _LOOK_AGAIN)

    def _work(self) -> None:
        from abhi.workspace.reindex import catch_up

        while self._workspace.has_store and self._idle.wait() and not self._stopped.is_set():
            if catch_up(self._workspace, _ONE_STEP).complete:
                return
