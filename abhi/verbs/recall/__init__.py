"""Verbs that search memory and build contexts from it."""
