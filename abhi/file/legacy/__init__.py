"""The formats of waggle-mcp 0.0.1, "the reference": schema-2 files and JSON backups."""
