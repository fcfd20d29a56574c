"""A real server process behind the SDK's client, for tests that are not async."""

import os
import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from machines import WAGGLE
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client


class Assistant:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def ask(self, method, *arguments):
        return self.portal.call(getattr(self.client, method), *arguments)

    def call(self, tool, *, fails=False, **arguments):
        result = self.ask("call_tool", tool, arguments)
        assert bool(result.is_error) == fails, result.content
        return result.structured_content


@contextmanager
def connected(machine, cwd=None, client_options=None, **env):
    server = StdioServerParameters(
        command=WAGGLE[0], args=[*WAGGLE[1:], "serve"], env=os.environ | machine.env | env, cwd=cwd
    )
    with start_blocking_portal() as portal:
        client = Client(stdio_client(server, errlog=sys.__stderr__), **client_options or {})
        with portal.wrap_async_context_manager(client):
            yield Assistant(portal, client)
