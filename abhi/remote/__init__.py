"""Remotes: places that several machines push to and pull from."""
