"""The team server's background work: indexing and embedding what was written, committing, and retention."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from abhi.history import commits
from abhi.team import registry, retention
from abhi.team.service import Service
from abhi.workspace.reindex import catch_up
from abhi.workspace.workspace import SearchTimeouts

_A_TURN = SearchTimeouts(index=1, model=None, vectors=1)  # for one tenant, before the next
_PAUSE = 0.5  # seconds
_BETWEEN_ROUNDS = 600


class MaintenanceWorker:
    def __init__(self, service: Service) -> None:
        self._service, self._stopped = service, threading.Event()
        self._behind: set[str] = set()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> bool:
        """Say whether the work has ended. A model that is still loading cannot be interrupted."""
        self._stopped.set()
        self._thread.join(5)
        return not self._thread.is_alive() and self._service.model.status != "loading"

    def note_write(self, tenant_id: str) -> None:
        self._behind.add(tenant_id)

    def _run(self) -> None:
        self._service.model.wait(0)
        next_round = 0.0
        while not self._stopped.wait(_PAUSE):
            if time.monotonic() >= next_round:
                next_round = time.monotonic() + _BETWEEN_ROUNDS
                self._trying(self._round)
            for tenant_id in list(self._behind):
                self._trying(partial(self._catch_up, tenant_id))

    def _trying(self, work: Callable[[], None]) -> None:
        try:
            if not self._stopped.is_set():
                work()
        except Exception:  # one tenant's fault must not stop the care of the others
            logging.getLogger(__name__).exception("background work failed")

    def _round(self) -> None:
        with self._service.registry() as db:
            tenant_ids = registry.tenant_ids(db)
        self._behind.update(tenant_ids)
        for tenant_id in tenant_ids:
            self._trying(partial(self._tend, tenant_id))

    def _tend(self, tenant_id: str) -> None:
        with self._service.registry() as db, self._service.tenant(tenant_id) as workspace:
            if retention.claim_run(db, tenant_id):
                retention.prune(db, workspace)
            store = workspace.store
            if store.graph.has_pending():  # every sync reads all that is uncommitted
                with store.writing():
                    commits.save(store, commits.working(store), workspace.author, "Save calls to the server")

    def _catch_up(self, tenant_id: str) -> None:
        self._behind.discard(tenant_id)
        with self._service.tenant(tenant_id) as workspace:
            if not catch_up(workspace, _A_TURN).complete:
                self._behind.add(tenant_id)
