"""Remotes: files, folders, buckets and team servers that several machines push to and pull from.

`protocol` is the interface, and `connect` opens one. A folder or bucket holds packs (files of chunks), heads (one file
for each push, which names its tree and packs) and key files.
"""
