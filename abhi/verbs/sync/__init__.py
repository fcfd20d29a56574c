"""Verbs that move memory through remotes."""
