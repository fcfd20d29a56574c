"""Requests to a team server. The key goes to its one address: no redirect is followed, and no proxy is asked."""

import http.client
import ipaddress
import time
from contextlib import closing, suppress
from http import HTTPStatus
from urllib.parse import urlsplit

import msgspec

from abhi.errors import WaggleError
from abhi.remote import wire
from abhi.remote.protocol import Traffic

_TIMEOUT_SECONDS = 300
_ATTEMPTS = 5  # when the server says to slow down
_LONGEST_PAUSE = 60


class _Refusal(msgspec.Struct):
    error: str
    hint: str = ""


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def checked_url(url: str) -> str:
    """Check that a secret may be sent to this URL, and return it without a final slash.

    No error repeats the URL, since it may hold a password.
    """
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.strip().isascii()
    except ValueError:
        usable = False
    if not usable or "@" in parts.netloc or parts.query or parts.fragment:
        raise WaggleError("that is not the address of a server", "write https://HOST, with no user, key or query in it")
    if parts.scheme == "http" and not is_loopback(parts.hostname or ""):
        raise WaggleError("plain HTTP is accepted only on loopback", "use its https:// address")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def post(url: str, route: str, key: str, message: object, traffic: Traffic) -> bytes:
    """Send one MessagePack request and return the response's body. Retry when the server says to slow down."""
    body = msgspec.msgpack.encode(message)
    for attempt in range(1, _ATTEMPTS + 1):
        response, data = _exchange(url, route, key, body)
        traffic.sent += len(body)
        traffic.received += len(data)
        if response.status != HTTPStatus.TOO_MANY_REQUESTS or attempt == _ATTEMPTS:
            break
        pause = response.getheader("Retry-After", "")
        time.sleep(min(int(pause) if pause.isdecimal() else 1, _LONGEST_PAUSE))
    if response.status == HTTPStatus.OK and response.getheader("Content-Type") == wire.MEDIA_TYPE:
        return data
    if response.status == HTTPStatus.UNAUTHORIZED:
        raise WaggleError(
            f"{url} does not accept the key: it is wrong, revoked or expired",
            "put a new key in WAGGLE_API_KEY, and run `waggle clone` again",
        )
    with suppress(msgspec.DecodeError):
        refusal = msgspec.json.decode(data, type=_Refusal)
        raise WaggleError(f"{url} refused: {refusal.error}", refusal.hint)
    raise WaggleError(f"{url} answered {response.status}, and not as a Waggle server", "check the address")


def _exchange(url: str, route: str, key: str, body: bytes) -> tuple[http.client.HTTPResponse, bytes]:
    parts = urlsplit(checked_url(url))
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    headers = {"Authorization": f"Bearer {key}", "Content-Type": wire.MEDIA_TYPE}
    try:
        with closing(kind(parts.netloc, timeout=_TIMEOUT_SECONDS)) as connection:
            with suppress(BrokenPipeError, ConnectionResetError):  # a refusal may come before the body is read
                connection.request("POST", parts.path + route, body, headers)
            response = connection.getresponse()
            data = response.read(wire.RESPONSE_BYTES + 1)
    except (OSError, http.client.HTTPException) as error:
        raise WaggleError(
            f"cannot reach {url}: {error}", "this machine's memory works without it; sync later"
        ) from None
    if len(data) > wire.RESPONSE_BYTES:
        raise WaggleError(f"{url} sent more than {wire.RESPONSE_BYTES:,} bytes in one answer")
    return response, data
