"""Where the server listens, and by which names it may be called."""

import socket
from urllib.parse import urlsplit

from abhi.errors import WaggleError
from abhi.remote.http_client import checked_url
from waggle_cli.config import Settings

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_EVERY_INTERFACE = ("0.0.0.0", "[::]")


class Address:
    def __init__(self, settings: Settings) -> None:
        host, public = settings.http_host.strip("[]"), settings.public_url and checked_url(settings.public_url)
        if settings.oidc_issuer and not public:
            raise WaggleError("tokens are issued for an address", "set WAGGLE_PUBLIC_URL to the one that clients use")
        self.socket = _listening(host, settings.http_port)
        own = f"[{host}]" if ":" in host else host
        self.local = f"http://{own}:{self.socket.getsockname()[1]}"
        self.mcp = f"{(public or self.local).removesuffix('/mcp')}/mcp"

        known = urlsplit(self.mcp)
        names = [*_LOOPBACK, own, known.netloc.removesuffix(f":{known.port}"), *_listed(settings.allowed_hosts)]
        self.hosts = [form for name in names if name not in _EVERY_INTERFACE for form in (name, f"{name}:*")]
        self.origins = [f"{known.scheme}://{known.netloc}", *_listed(settings.allowed_origins)]


def _listed(text: str) -> list[str]:
    return [part.strip().rstrip("/") for part in text.split(",") if part.strip()]


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise WaggleError(
            f"cannot listen on {host}:{port}: {error.strerror}", "choose another --host or --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits for an ACK
    return listener
