"""A server's background thread: it loads the model, and keeps the search index and the vectors up to date."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from abhi.errors import WaggleError
from abhi.workspace.workspace import SearchTimeouts, Workspace

if TYPE_CHECKING:
    from abhi.recall.loader import Loader


class Pace(Struct, frozen=True, kw_only=True):
    """How the indexer shares the machine with the server's calls. Times are in seconds."""

    step: SearchTimeouts  # the work for one tenant, before the next has its turn
    before_start: float = 0.0  # a write ends this wait early
    after_write: float  # so that writes which come close together are indexed together
    between_steps: float = 0.0
    between_rounds: float  # a round looks at every tenant, since other processes write too


class Tenants(Protocol):
    """The memories that one server indexes."""

    pace: Pace

    @property
    def model(self) -> "Loader": ...

    def start_round(self) -> Iterable[str]:
        """Do any maintenance that is due, and yield the id of each tenant."""

    def open(self, tenant_id: str) -> AbstractContextManager[Workspace]: ...

    def close(self) -> None: ...


class OneTenant:
    """The memory of a server on stdio, through a connection of the indexer's own."""

    pace = Pace(
        step=SearchTimeouts(index=0, model=0, vectors=0),
        before_start=1.0,  # heavy imports would slow the handshake
        after_write=0.2,
        between_rounds=30.0,
    )

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.model = workspace.for_another_thread(), workspace.model
        self._of_calls = workspace

    def start_round(self) -> Iterable[str]:
        return [self._workspace.tenant]

    def open(self, tenant_id: str) -> AbstractContextManager[Workspace]:
        self._workspace.folder = self._of_calls.folder  # a client's roots may have named another work tree
        return nullcontext(self._workspace)

    def close(self) -> None:
        self._workspace.close()


class BackgroundIndexer:
    """Works in short steps, one tenant after another."""

    def __init__(self, tenants: Tenants) -> None:
        self._tenants, self._pace = tenants, tenants.pace
        self._behind: set[str] = set()
        self._woken, self._idle, self._stopped = threading.Event(), threading.Event(), threading.Event()
        self._idle.set()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self, seconds: float) -> bool:
        """Return whether all background work ended in that time. A model that is loading cannot be interrupted."""
        self._stopped.set()
        self._woken.set()
        if self._thread.is_alive():
            self._thread.join(seconds)
        return not self._thread.is_alive() and self._tenants.model.status != "loading"

    def note_write(self, tenant_id: str) -> None:
        self._behind.add(tenant_id)
        self._woken.set()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """No step starts during this block. It is for a server that runs one call at a time."""
        self._idle.clear()
        try:
            yield
        finally:
            self._idle.set()

    def _run(self) -> None:
        next_round, pause = 0.0, self._pace.after_write
        self._woken.wait(self._pace.before_start)
        while not self._stopped.wait(pause):
            self._woken.clear()
            self._tenants.model.wait(0)
            if time.monotonic() >= next_round:
                next_round = time.monotonic() + self._pace.between_rounds
                self._start_round()
            finished = [self._step(tenant_id) for tenant_id in list(self._behind)]
            pause = self._pace.after_write if all(finished) else self._pace.between_steps
            if not self._behind and not self._stopped.is_set():
                self._woken.wait(next_round - time.monotonic())
        self._tenants.close()

    def _start_round(self) -> None:
        with logging_failure():
            for tenant_id in self._tenants.start_round():
                self._behind.add(tenant_id)
                if self._stopped.is_set():
                    return

    def _step(self, tenant_id: str) -> bool:
        """Index for a short while. Return False if there is more to do at once."""
        from abhi.workspace.reindex import catch_up

        self._idle.wait()
        self._behind.discard(tenant_id)
        if self._stopped.is_set():
            return True
        with logging_failure(), self._tenants.open(tenant_id) as workspace:
            was_loading = workspace.model.status == "loading"  # then the vectors are still to be made
            complete = not workspace.has_store or catch_up(workspace, self._pace.step).complete
            if was_loading or not complete:
                self._behind.add(tenant_id)
            return complete
        return True


@contextmanager
def logging_failure() -> Iterator[None]:
    """Log an error and go on, since a fault of one tenant must not stop the work for the others."""
    try:
        yield
    except Exception as error:
        is_bug = not isinstance(error, WaggleError)
        logging.getLogger(__name__).error("background work failed: %s", error, exc_info=is_bug)
