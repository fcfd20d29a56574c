"""Claude Code's hooks. `launch` keeps the time limit, and a `worker` process does the work."""
