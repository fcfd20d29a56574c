"""Calling the MCP tools in this process, as an assistant on one of the tests' machines."""

from waggle_cli.config import Settings
from waggle_cli.mcp import tools  # noqa: F401 (importing the tools registers them)
from waggle_cli.mcp.registry import TOOLS, Session


def assistant(machine, tool, **arguments):
    return TOOLS[tool].call(Session(Settings(), machine.workspace), arguments)


def stored_by_assistant(machine, text, **more):
    return assistant(machine, "store_node", content=text, project="shop", **more)["id"]
