"""The command-line spellings and variables of waggle-mcp 0.0.1."""
