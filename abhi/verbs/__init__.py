"""The verbs. Each takes a Workspace and returns a typed result; `abhi.memory` gathers them."""
