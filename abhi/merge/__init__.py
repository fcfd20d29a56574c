"""Merging snapshots: one pure function behind merge, pull, sync, the git driver and MCP."""
