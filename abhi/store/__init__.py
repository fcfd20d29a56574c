"""Where a memory is kept: the Store protocol, and its SQLite implementation."""
