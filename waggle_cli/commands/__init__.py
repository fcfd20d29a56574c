"""One module for each command: its options, one call of a verb, and the result."""
