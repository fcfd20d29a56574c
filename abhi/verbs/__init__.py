"""The verbs, grouped as `waggle --help` groups the commands. Each takes a Workspace and returns a typed result."""
