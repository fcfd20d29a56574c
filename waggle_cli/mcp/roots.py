"""Asking the client which folder the user works in. Desktop clients start a server in `/` or the home folder."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mcp import MCPError, types

from waggle_cli.project import WorkingFolder

_KEY = "roots"
_WAIT_SECONDS = 3.0


class Roots:
    """The roots can change while the server runs, so each call that needs a project asks again."""

    def __init__(self) -> None:
        self._answers = True  # False once the client has failed to

    async def ask(self, context: Any) -> WorkingFolder | types.InputRequiredResult | None:
        """The first root. From protocol 2026-07-28 on, the question is the call's result, and the call comes again."""
        session = context.session
        if not (self._answers and session.client_capabilities and session.client_capabilities.roots is not None):
            return None
        try:
            if session.protocol_version < "2026-07-28":
                answer = await session.send_request(types.ListRootsRequest(), types.ListRootsResult, _WAIT_SECONDS)
            elif (responses := (context.params or {}).get("inputResponses")) is None:
                return types.InputRequiredResult(input_requests={_KEY: types.ListRootsRequest()})
            else:
                answer = types.ListRootsResult.model_validate(responses.get(_KEY))
        except (MCPError, ValueError):
            self._answers = False
            return None
        return next(filter(None, (_folder(str(root.uri)) for root in answer.roots)), None)


def _folder(uri: str) -> WorkingFolder | None:
    """Return a root's folder, or None if it is on another host, or is the home folder or above it."""
    parts = urlsplit(uri)
    if parts.netloc not in ("", "localhost") or parts.path.startswith("//") or "%00" in parts.path:
        return None
    path = Path(url2pathname(parts.path)).resolve()
    return None if Path.home().resolve().is_relative_to(path) else WorkingFolder(path, opened=True)
