"""The hooks of every client. `launch` keeps the time limit, and a `worker` process does the work."""
