"""Readers for other tools' exports. They stream plain records and store nothing. `reading` is the entry point."""
