"""Verbs for keys, secrets, backups and removing text for good."""
