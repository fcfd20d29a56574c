"""Where every call with a key is run: on a bounded set of threads, and then counted, logged and audited."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

import anyio
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

from abhi.errors import WaggleError
from abhi.store.engine import UnavailableError
from abhi.team import audit
from abhi.team.grants import Grant
from abhi.team.service import Service
from waggle_cli.config import Settings
from waggle_cli.error_codes import code_of, error_payload
from waggle_cli.http import logs
from waggle_cli.http.limits import RateLimit
from waggle_cli.mcp.indexer import BackgroundIndexer

T = TypeVar("T")


def explained(error: Exception) -> dict[str, str]:
    """Return the error to show a caller, with no detail of the server's internals."""
    if isinstance(error, UnavailableError):
        logs.event("unavailable", logging.WARNING, cause=str(error))
        message, hint = "the server cannot reach a service that it needs", "try again; a write may have been stored"
    elif isinstance(error, WaggleError):
        message, hint = str(error), error.hint
    else:
        logging.getLogger(__name__).error("a call failed", exc_info=error)
        message, hint = f"unexpected {type(error).__name__}", "the server's log says where"
    return error_payload(error, message, hint)


class Dispatcher:
    def __init__(self, settings: Settings, service: Service, indexer: BackgroundIndexer) -> None:
        self.settings, self.service, self._indexer = settings, service, indexer
        self._threads = anyio.CapacityLimiter(settings.max_concurrent_requests)
        self._writes = RateLimit("writes", settings.write_rate_limit_rpm)
        self.metrics = CollectorRegistry()
        ProcessCollector(registry=self.metrics)
        self._calls = Counter("waggle_calls", "Calls by how they ended.", ("name", "status"), registry=self.metrics)
        self._seconds = Histogram("waggle_call_seconds", "Their time in all.", ("name",), registry=self.metrics)

    async def run(self, grant: Grant, kind: str, name: str, work: Callable[[], T], *, writes: bool = False) -> T:
        """`kind` and `name` say what is called. They are logged, so they must be our words and not the caller's."""
        started = time.monotonic()

        def recorded() -> T:
            status = "ok"
            try:
                if writes:
                    self._writes.take(grant.tenant, grant.actor)
                return work()
            except Exception as error:
                status = code_of(error).code
                raise
            finally:
                if writes:
                    self._indexer.note_write(grant.tenant)
                self._record(audit.AuditEvent(grant.tenant, f"{kind}.called", grant.actor, kind, name, status), started)

        return await anyio.to_thread.run_sync(recorded, limiter=self._threads)

    def _record(self, event: audit.AuditEvent, started: float) -> None:
        seconds, name = time.monotonic() - started, event.resource_id
        self._calls.labels(name, event.status).inc()
        self._seconds.labels(name).observe(seconds)
        facts = {"tenant": event.tenant_id, "actor": event.actor_id, "call": name, "status": event.status}
        logs.event("call", logging.INFO, ms=round(1000 * seconds), **facts)
        try:
            with self.service.registry() as db:
                audit.record(db, event)
        except WaggleError:  # the call is done, and its caller must hear so
            logs.event("not audited", logging.ERROR, **facts)
