"""The legacy formats of waggle-mcp 0.0.1, which the code also calls "the reference": schema 2 and JSON backups."""
