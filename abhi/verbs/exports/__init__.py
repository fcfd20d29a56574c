"""Verbs that write memory in other programs' formats."""
