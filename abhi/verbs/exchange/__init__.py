"""Verbs that move memory as files, and settle the conflicts that this brings."""
