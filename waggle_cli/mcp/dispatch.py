"""From a request for a tool to its result. Each transport decides only where a call runs, and who may make it."""

from typing import Any, Self

import msgspec
from mcp import types
from msgspec import Struct

from abhi.errors import NotFoundError
from waggle_cli.mcp.registry import ALIASES, TOOLS, Session, Tool


class ToolRequest(Struct, frozen=True):
    name: str
    arguments: dict[str, Any]

    @classmethod
    def requested(cls, name: str, arguments: dict[str, Any]) -> Self:
        """An alias becomes the tool that it stands for, with the arguments that it implies."""
        name, implied = ALIASES.get(name, (name, {}))
        return cls(name, implied | arguments)

    @property
    def tool(self) -> Tool | None:
        return TOOLS.get(self.name)

    def run(self, session: Session) -> types.CallToolResult:
        if self.tool is None:
            raise NotFoundError(f"there is no tool called {self.name}")
        return tool_result(self.tool.call(session, self.arguments), is_error=False)


def tool_result(payload: Any, *, is_error: bool) -> types.CallToolResult:
    text = msgspec.json.encode(payload)
    content: list[types.ContentBlock] = [types.TextContent(type="text", text=text.decode())]
    return types.CallToolResult(content=content, structured_content=msgspec.json.decode(text), is_error=is_error)
