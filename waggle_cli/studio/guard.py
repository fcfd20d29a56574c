"""Who may ask: this machine's browser, from Studio's own page, with this start's token."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


class Guard:
    """Middleware that checks each request's host, origin and token.

    No cookie carries the token, since a browser would send it to every other port on this machine.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost", "[::1]")}
        self.token = secrets.token_urlsafe(32)
        # Other users can read a browser's command line, so it gets a ticket that works once, not the token.
        self.ticket = secrets.token_urlsafe(32)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._answer(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_with_headers)

    def _answer(self, request: Request) -> Response | None:
        """None lets the request through."""
        host, path = request.headers.get("host", "").lower(), request.scope["path"]
        if host not in self._hosts or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("Graph Studio answers only its own page, on this machine.", 403)
        if path.startswith("/static/"):  # the viewer's code, which holds no memory
            return None
        if path == "/" and _same(request.query_params.get("ticket", ""), self.ticket):
            self.ticket = secrets.token_urlsafe(32)
            return RedirectResponse(f"/?token={self.token}", 303)
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if _same(request.query_params.get("token", "") if path == "/" else bearer, self.token):
            return None
        return PlainTextResponse("Open the address that `waggle edit-graph` printed, with its token.", 401)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
