"""Verbs that add to memory or edit it."""
