"""The command line and the MCP server: adapters that parse, call one verb and present its result."""
