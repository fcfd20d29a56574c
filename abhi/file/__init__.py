"""Memory as files: the .abhi container and the formats of waggle-mcp 0.0.1."""
