"""Snapshots: immutable sets of records in content-addressed chunks. Nothing here knows of files or SQL."""
