"""MCP for callers with a key: the same tools as on stdio, each run in a workspace that is cut to the key."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from mcp import MCPError, types
from mcp.server import Server
from msgspec.structs import replace

from abhi.errors import NotFoundError
from abhi.team.grants import Grant
from waggle_cli.http import allowlist
from waggle_cli.http.auth import grant_of
from waggle_cli.http.dispatch import Dispatcher, explained
from waggle_cli.mcp import resources, server
from waggle_cli.mcp.registry import ALIASES, TOOLS, Session

T = TypeVar("T")


class _Remote:
    """A `server.Backend`."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._desk, self.settings = dispatcher, dispatcher.settings

    def offers_tool(self, context: Any, name: str) -> bool:
        return allowlist.allows(TOOLS[name], grant_of(context.request))

    def offers_resource(self, uri: str) -> bool:
        return uri in allowlist.RESOURCES

    async def call(self, context: Any, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        name, implied = ALIASES.get(name, (name, {}))
        grant, tool = grant_of(context.request), TOOLS.get(name)

        def work() -> types.CallToolResult:
            if tool is None:
                raise NotFoundError(f"there is no tool called {name}")
            allowlist.check(tool, grant)
            payload = self._in_session(grant, lambda session: tool.call(session, implied | arguments))
            return server.result(payload, is_error=False)

        try:
            writes = tool is not None and tool.effect != "reads"
            return await self._desk.run(grant, "tool", tool.name if tool else "unknown", work, writes=writes)
        except Exception as error:
            return server.result(explained(error), is_error=True)

    async def read(self, context: Any, uri: str) -> str:
        grant = grant_of(context.request)
        try:
            work = partial(self._in_session, grant, resources.RESOURCES[uri].read)
            return await self._desk.run(grant, "resource", uri, work)
        except Exception as error:
            raise MCPError(types.INTERNAL_ERROR, explained(error)["error"]) from None

    def _in_session(self, grant: Grant, work: Callable[[Session], T]) -> T:
        # The folder that the server runs in says nothing of a caller's project.
        project = grant.projects[0] if len(grant.projects) == 1 else ""
        with self._desk.service.granted(grant) as workspace:
            return work(Session(replace(self.settings, project=project, db_url=""), workspace, folder=None))


def build(dispatcher: Dispatcher) -> Server[Any]:
    return server.assemble(_Remote(dispatcher))
