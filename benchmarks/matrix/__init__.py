"""Times every command, MCP tool, hook and Studio request. `python -m benchmarks.matrix --help` says how."""
