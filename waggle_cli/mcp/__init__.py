"""The MCP server: the verbs as tools for assistants."""
