"""Who is calling: the SDK's token verifier, for API keys and for an issuer's tokens."""

import anyio
from mcp.server.auth.provider import AccessToken
from starlette.requests import HTTPConnection

from abhi.team import registry
from abhi.team.grants import READ, WRITE, Grant
from abhi.team.service import Service
from waggle_cli.http.oidc import Issuer

_CHECKS_AT_ONCE = 4


class _Granted(AccessToken, arbitrary_types_allowed=True):
    grant: Grant


class Verifier:
    def __init__(self, service: Service, issuer: Issuer | None) -> None:
        self._service, self._issuer = service, issuer
        self._threads = anyio.CapacityLimiter(_CHECKS_AT_ONCE)

    async def verify_token(self, token: str) -> AccessToken | None:
        grant = await anyio.to_thread.run_sync(self._grant_for, token.strip(), limiter=self._threads)
        if grant is None:
            return None
        return _Granted(token="", client_id=grant.actor, scopes=[READ, WRITE] if grant.writes else [READ], grant=grant)

    def _grant_for(self, token: str) -> Grant | None:
        if token.startswith(registry.KEY_PREFIX):
            with self._service.registry() as db:
                return registry.grant_for(db, token)
        if self._issuer and (grant := self._issuer.grant_for(token)):
            with self._service.registry() as db:
                return grant if registry.has_tenant(db, grant.tenant) else None
        return None


def grant_of(request: HTTPConnection) -> Grant:
    token: _Granted = request.user.access_token
    return token.grant
