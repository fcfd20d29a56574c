"""Verbs that show history or move through it."""
