"""The team server: MCP and sync over HTTP, for callers with a key."""
