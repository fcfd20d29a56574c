"""The routes. Health and OAuth discovery need no key; every other path does, whether or not it exists."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
import msgspec
from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend, RequireAuthMiddleware
from mcp.server.auth.routes import build_resource_metadata_url
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from mcp.server.transport_security import (
    RequestBodyLimitMiddleware,
    TransportSecurityMiddleware,
    TransportSecuritySettings,
)
from prometheus_client import CONTENT_TYPE_LATEST, Counter, generate_latest
from pydantic import AnyHttpUrl
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import HTTPConnection, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from abhi.errors import WaggleError
from abhi.remote import wire
from abhi.store.protocol import Store
from abhi.team import sync
from abhi.team.grants import READ, WRITE, Grant
from waggle_cli.error_codes import code_of
from waggle_cli.http import logs, protocol
from waggle_cli.http.address import Address
from waggle_cli.http.auth import Verifier, grant_of
from waggle_cli.http.dispatch import Dispatcher, explained
from waggle_cli.http.limits import RateLimit, RateLimitedError
from waggle_cli.http.oidc import Issuer

Endpoint = Callable[[Request], Awaitable[Response]]

_SYNC: dict[str, Callable[[Store, Grant, bytes], object]] = {
    wire.HELLO: lambda _store, grant, _body: wire.Hello(grant.tenant, grant.projects),
    wire.FETCH: lambda store, grant, body: sync.fetch(store, grant, wire.decode(body, wire.Fetch)),
    wire.PUSH: lambda store, grant, body: sync.push(store, grant, wire.decode(body, wire.Push)),
}
# It answers browsers' preflights, which carry no key. It stands behind _Door, so it sees only allowed origins.
_CROSS_ORIGIN = Middleware(
    CORSMiddleware,
    allow_origin_regex=".+",
    allow_methods=["GET", "POST", "DELETE"],
    allow_headers=["*"],
    expose_headers=["WWW-Authenticate", "Retry-After"],
)


def build(dispatcher: Dispatcher, address: Address) -> Starlette:
    settings = dispatcher.settings
    manager = StreamableHTTPSessionManager(
        protocol.build(dispatcher), json_response=True, stateless=True, max_request_body_size=settings.max_payload_bytes
    )
    routes: list[BaseRoute] = [Route("/health/live", _live), Route("/health/ready", _readiness(dispatcher))]
    issuer = metadata_url = None
    if settings.oidc_issuer:
        issuer, resource = Issuer(settings.oidc_issuer, settings.oidc_audience or address.mcp), AnyHttpUrl(address.mcp)
        metadata_url = build_resource_metadata_url(resource)
        # Written here, since a URL type would add a slash to the issuer, which clients compare letter by letter.
        described = {"resource": address.mcp, "authorization_servers": [settings.oidc_issuer]}
        routes.append(Route(metadata_url.path or "/", JSONResponse(described | {"scopes_supported": [READ, WRITE]})))

    keyed: ASGIApp = _Rationed(
        Router(keyed_routes(dispatcher, StreamableHTTPASGIApp(manager))), settings.rate_limit_rpm
    )
    keyed = RequireAuthMiddleware(keyed, [], metadata_url)
    keyed = AuthenticationMiddleware(keyed, BearerAuthBackend(Verifier(dispatcher.service, issuer)))
    return Starlette(
        routes=[*routes, Mount("", keyed)],
        middleware=[Middleware(_HostGuard, dispatcher, address), _CROSS_ORIGIN],
        exception_handlers={WaggleError: _refusal},
        lifespan=lambda _: manager.run(),
    )


def keyed_routes(dispatcher: Dispatcher, mcp: ASGIApp) -> list[Route]:
    async def metrics(_: Request) -> Response:
        return Response(generate_latest(dispatcher.metrics), media_type=CONTENT_TYPE_LATEST)

    bounded = [Middleware(RequestBodyLimitMiddleware, wire.REQUEST_BYTES)]
    return [
        Route("/mcp", mcp, methods=["POST"]),  # without sessions there is nothing to stream or to end
        Route("/metrics", metrics),
        *(Route(path, _syncing(dispatcher, path), methods=["POST"], middleware=bounded) for path in _SYNC),
    ]


def _syncing(dispatcher: Dispatcher, path: str) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        grant, body = grant_of(request), await request.body()

        def work() -> bytes:
            with dispatcher.service.tenant(grant.tenant) as workspace:
                return msgspec.msgpack.encode(_SYNC[path](workspace.store, grant, body))

        answer = await dispatcher.run(grant, "sync", path, work, writes=path == wire.PUSH)
        return Response(answer, media_type=wire.MEDIA_TYPE)

    return endpoint


async def _live(_: Request) -> Response:
    return JSONResponse({"status": "live"})


def _readiness(dispatcher: Dispatcher) -> Endpoint:
    one_at_a_time = anyio.CapacityLimiter(1)

    def reach_database() -> None:
        with dispatcher.service.registry():
            pass

    async def ready(_: Request) -> Response:
        await anyio.to_thread.run_sync(reach_database, limiter=one_at_a_time)
        return JSONResponse({"status": "ready", "model": dispatcher.service.model.status})

    return ready


async def _refusal(_: Request, error: Exception) -> Response:
    headers = {"Retry-After": str(error.seconds)} if isinstance(error, RateLimitedError) else None
    return JSONResponse(explained(error), code_of(error).status, headers)


class _Rationed:
    def __init__(self, app: ASGIApp, per_minute: int) -> None:
        self._app, self._limit = app, RateLimit("requests", per_minute)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        grant = grant_of(HTTPConnection(scope))
        self._limit.take(grant.tenant, grant.actor)
        await self._app(scope, receive, send)


class _HostGuard:
    """Checks Host and Origin on every path and any address, and counts the answers."""

    def __init__(self, app: ASGIApp, dispatcher: Dispatcher, address: Address) -> None:
        allowed = TransportSecuritySettings(allowed_hosts=address.hosts, allowed_origins=address.origins)
        self._app, self._security = app, TransportSecurityMiddleware(allowed)
        self._answers = Counter("waggle_http_responses", "Answers by status.", ("status",), registry=dispatcher.metrics)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def counting(message: Message) -> Any:
            if message["type"] == "http.response.start":
                self._answers.labels(status := message["status"]).inc()
                if status >= 400:
                    logs.event("refused", logging.INFO, status=status, client=(scope.get("client") or ("",))[0])
            return await send(message)

        refusal = await self._security.validate_request(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, counting)
