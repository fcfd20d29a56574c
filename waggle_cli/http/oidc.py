"""Access tokens of an OpenID Connect issuer, as signed JWTs."""

import logging
import time
import urllib.request
from typing import Any

import jwt
import msgspec

from abhi.errors import WaggleError
from abhi.remote.http_client import checked_url
from abhi.store.engine import UnavailableError
from abhi.team.grants import ADMIN, READ, WRITE, Grant, check_projects
from waggle_cli.http import logs

_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_KEYS_LAST = 300  # seconds
_BETWEEN_FETCHES = 10  # so that tokens with made-up key ids cannot have the issuer flooded
_TIMEOUT = 5
_LEEWAY = 30


class _Claims(msgspec.Struct):
    sub: str
    waggle_tenant: str
    waggle_projects: tuple[str, ...] | msgspec.UnsetType = msgspec.UNSET
    scope: str = ""
    scp: str | list[str] = ""  # some issuers' name for `scope`


class Issuer:
    def __init__(self, url: str, audience: str) -> None:
        checked_url(url)
        self._url, self._audience = url, audience
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._asked_at = self._fetched_at = float("-inf")

    def grant_for(self, token: str) -> Grant | None:
        try:
            key = self._key(jwt.get_unverified_header(token).get("kid"))
            if key is None:
                return None
            verified = jwt.decode(
                token,
                key,
                _ALGORITHMS,
                options={"require": ["exp"]},
                audience=self._audience,
                issuer=self._url,
                leeway=_LEEWAY,
            )
            return _grant(msgspec.convert(verified, _Claims))
        except (jwt.PyJWTError, msgspec.ValidationError) as error:
            logs.event("token refused", reason=type(error).__name__)
            return None

    def _key(self, id: str | None) -> jwt.PyJWK | None:
        now = time.monotonic()
        if (id not in self._keys or now - self._fetched_at > _KEYS_LAST) and now - self._asked_at > _BETWEEN_FETCHES:
            try:
                described = _fetch(f"{self._url.rstrip('/')}/.well-known/openid-configuration")
                self._keys = {key.key_id: key for key in jwt.PyJWKSet.from_dict(_fetch(described["jwks_uri"]))}
                self._fetched_at = now
            except (OSError, KeyError, ValueError, jwt.PyJWTError, WaggleError) as error:
                logs.event("issuer unavailable", logging.WARNING, reason=type(error).__name__)
            self._asked_at = now
        if not self._keys:
            raise UnavailableError("the token issuer's keys cannot be fetched")
        return self._keys.get(id)


def _fetch(url: str) -> dict[str, Any]:
    checked_url(url.partition("?")[0])
    with urllib.request.urlopen(url, timeout=_TIMEOUT) as response:
        return msgspec.json.decode(response.read(), type=dict[str, Any])


def _grant(claims: _Claims) -> Grant | None:
    scopes = {*claims.scope.split(), *(claims.scp.split() if isinstance(claims.scp, str) else claims.scp)}
    if not scopes & {READ, WRITE, ADMIN} or claims.waggle_projects == ():  # a list of no projects must not mean all
        return None
    projects = claims.waggle_projects or ()
    try:
        check_projects(projects)
    except WaggleError:
        return None
    return Grant(
        tenant=claims.waggle_tenant,
        actor=f"oidc:{claims.sub}",
        author=claims.sub,
        writes=bool(scopes & {WRITE, ADMIN}),
        admin=ADMIN in scopes,
        projects=projects,
    )
