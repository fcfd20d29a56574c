"""Results as JSON objects, the same for `--json` and for the MCP tools."""
