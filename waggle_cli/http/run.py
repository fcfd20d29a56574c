"""Running the team server until it is told to stop."""

import os
from contextlib import closing

import uvicorn

from abhi.team.service import Service
from waggle_cli.config import Settings
from waggle_cli.http import app, logs
from waggle_cli.http.address import Address
from waggle_cli.http.dispatch import Dispatcher
from waggle_cli.http.maintenance import ServedTenants
from waggle_cli.mcp.indexer import BackgroundIndexer
from waggle_cli.mcp.server import SEARCH_TIMEOUTS

_CONNECTIONS = 1024  # more get 503
_GRACE_SECONDS = 20


def serve(settings: Settings) -> None:
    with closing(Service(settings.workspace(SEARCH_TIMEOUTS))) as service:
        with service.registry():
            pass  # a database that cannot be used fails here, in plain words
        address, indexer = Address(settings), BackgroundIndexer(ServedTenants(service))
        config = uvicorn.Config(
            app.build(Dispatcher(settings, service, indexer), address),
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            limit_concurrency=_CONNECTIONS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        logs.start(settings.log_level)
        if settings.startup_mode == "strict":
            service.model.wait()
        indexer.start()
        logs.event("listening", url=address.local)
        try:
            uvicorn.Server(config).run([address.socket])
        except KeyboardInterrupt:
            logs.event("stopped")
        finally:
            stopped = indexer.stop(seconds=5)
    if not stopped:
        os._exit(0)  # ending the interpreter under a thread in native code can crash it
